package api

// What a backup has to tell apart.
const (
	LabelOperatorMetricsToken = prefix + "operator-metrics-token"
	LabelCOSI                 = prefix + "cosi-managed"

	AnnotationCredentialsRevision = prefix + "static-credentials-revision"
	AnnotationCredentialsSources  = prefix + "static-credentials-sources"
	AnnotationKeyNonce            = prefix + "key-replacement-nonce"

	AccessKeyIDKey     = "access-key-id"
	SecretAccessKeyKey = "secret-access-key"

	// MsgPinnedIdentity comes before the ID that a pinned node's process has instead.
	MsgPinnedIdentity = "but the exact live process reports"
)

// TransientAnnotations hold UIDs, reservations and counters, which mean nothing on a new object.
func TransientAnnotations() []string {
	return []string{
		prefix + "garage-node-uid", prefix + "pvc-reservation-nonce", prefix + "auto-mode-pvc-handoff-nonce",
		prefix + "bucket-reservation-alias", prefix + "bucket-lookup-timeouts", prefix + "bucket-decode-errors",
		prefix + "finalization-retries",
	}
}
