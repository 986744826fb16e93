package redact

import (
	"slices"
	"strings"
)

// credentialWords end the name of a setting that holds a credential, however it is spelled: rpc_secret, adminToken,
// AWS_SECRET_ACCESS_KEY. Names that only point at one (rpc_secret_file, secretName, tokenKey) end otherwise.
var credentialWords = []string{
	"secret", "token", "password", "passwd", "passphrase", "credentials", "authorization", "signature",
	"secretaccesskey", "secretkey", "privatekey", "apikey", "accountkey", "userkey", "encryptionkey",
}

// addressWords end the names of what the operator writes into a Secret beside the credential. Those values also
// stand in status and logs, where a reader needs them.
var addressWords = []string{"endpoint", "endpointurl", "host", "scheme", "region", "bucket", "bucketname", "accesskeyid"}

// harmlessVariables are the environment variables whose literal value is kept, because diagnosis depends on it.
var harmlessVariables = []string{
	"RUST_LOG", "RUST_BACKTRACE", "TZ", "MALLOC_MMAP_THRESHOLD_", "MALLOC_ARENA_MAX", "GOMEMLIMIT", "GOMAXPROCS",
	"ENABLE_WEBHOOKS", "WATCH_NAMESPACE", "GARAGE_ALLOW_WORLD_READABLE_SECRETS",
}

func isCredentialName(name string) bool { return endsInWord(name, credentialWords) }

func isAddressName(name string) bool { return endsInWord(name, addressWords) }

func endsInWord(name string, words []string) bool {
	letters := strings.Map(func(c rune) rune {
		if c < 'a' || c > 'z' {
			return -1
		}
		return c
	}, strings.ToLower(name))
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(letters, word) })
}

func isHarmlessVariable(name, value string) bool {
	isPath := strings.HasSuffix(name, "_FILE") && strings.HasPrefix(value, "/")
	return isPath || slices.Contains(harmlessVariables, name)
}
