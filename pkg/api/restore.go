package api

// What a backup has to tell apart.
const (
	LabelOperatorMetricsToken = Prefix + "operator-metrics-token"
	LabelCOSI                 = Prefix + "cosi-managed"

	AnnotationCredentialsRevision = Prefix + "static-credentials-revision"
	AnnotationCredentialsSources  = Prefix + "static-credentials-sources"
	AnnotationKeyNonce            = Prefix + "key-replacement-nonce"

	AccessKeyIDKey     = "access-key-id"
	SecretAccessKeyKey = "secret-access-key"

	// MsgPinnedIdentity comes before the ID that a pinned node's process has instead.
	MsgPinnedIdentity = "but the exact live process reports"
)

// TransientAnnotations hold UIDs, reservations and counters, which mean nothing on a new object.
func TransientAnnotations() []string {
	return []string{
		Prefix + "garage-node-uid", Prefix + "pvc-reservation-nonce", Prefix + "auto-mode-pvc-handoff-nonce",
		Prefix + "bucket-reservation-alias", Prefix + "bucket-lookup-timeouts", Prefix + "bucket-decode-errors",
		Prefix + "finalization-retries",
	}
}
