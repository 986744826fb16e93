// Package credentials finds an S3 key's values in its Secret and writes them as S3 clients read them.
package credentials

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// Credentials is all that an S3 client needs.
type Credentials struct {
	AccessKeyID     string `json:"accessKeyId"`
	SecretAccessKey string `json:"secretAccessKey"`
	Endpoint        string `json:"endpoint"`
	Region          string `json:"region"`
}

// The formats that Format writes.
const (
	Env    = "env"
	AWS    = "aws"
	Rclone = "rclone"
)

type setting struct{ name, value string }

// Format returns the credentials as shell exports, or as a profile of the AWS or rclone config file.
func (c Credentials) Format(format, profile string) (string, error) {
	switch format {
	case Env:
		return exports(
			setting{"AWS_ACCESS_KEY_ID", c.AccessKeyID}, setting{"AWS_SECRET_ACCESS_KEY", c.SecretAccessKey},
			setting{"AWS_ENDPOINT_URL", c.Endpoint}, setting{"AWS_REGION", c.Region}, setting{"AWS_DEFAULT_REGION", c.Region})
	case AWS:
		heading := "profile "
		if profile == "default" {
			heading = ""
		}
		text, err := section(heading, profile,
			setting{"aws_access_key_id", c.AccessKeyID}, setting{"aws_secret_access_key", c.SecretAccessKey},
			setting{"endpoint_url", c.Endpoint}, setting{"region", c.Region})
		if err != nil {
			return "", err
		}
		return text + "s3 =\n  addressing_style = path\n", nil
	case Rclone:
		return section("", profile, setting{"type", "s3"}, setting{"provider", "Other"},
			setting{"access_key_id", c.AccessKeyID}, setting{"secret_access_key", c.SecretAccessKey},
			setting{"endpoint", c.Endpoint}, setting{"region", c.Region}, setting{"force_path_style", "true"})
	}
	return "", fmt.Errorf("unknown format %q: use %s, %s or %s", format, Env, AWS, Rclone)
}

func exports(settings ...setting) (string, error) {
	var text strings.Builder
	for _, s := range settings {
		if !printable(s.value) {
			return "", fmt.Errorf("the value of %s holds a control character; -o json shows it", s.name)
		}
		fmt.Fprintf(&text, "export %s=%s\n", s.name, shellescape.Quote(s.value))
	}
	return text.String(), nil
}

// section refuses what INI, which has no quoting that every client shares, would read as something else.
// It begins with an empty line, so that it can be appended to a file that lacks its last newline.
func section(heading, profile string, settings ...setting) (string, error) {
	unusual := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if profile == "" || profile[0] == '-' || strings.ContainsFunc(profile, unusual) {
		return "", fmt.Errorf("%q cannot name a profile: use letters, digits, '-', '_' and '.'", profile)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n[%s%s]\n", heading, profile)
	for _, s := range settings {
		if !printable(s.value) || strings.ContainsFunc(s.value, unicode.IsSpace) || strings.IndexAny(s.value, "\"'`") == 0 || strings.Contains(s.value, "%(") {
			return "", fmt.Errorf("the value of %s cannot be written safely in a config file; use --format %s or -o json", s.name, Env)
		}
		fmt.Fprintf(&text, "%s = %s\n", s.name, s.value)
	}
	return text.String(), nil
}

func printable(value string) bool {
	return utf8.ValidString(value) && !strings.ContainsFunc(value, unicode.IsControl)
}
