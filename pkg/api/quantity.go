package api

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ParseQuantity reads a Kubernetes quantity, but no exponent past 99. The library works with
// every digit of one, so comparing 1e999999999 would take gigabytes and not end.
func ParseQuantity(text string) (resource.Quantity, error) {
	if at := strings.LastIndexAny(text, "eE"); at >= 0 {
		if exponent, _ := strconv.Atoi(text[at+1:]); exponent > 99 || exponent < -99 { // zero for Ei
			return resource.Quantity{}, resource.ErrSuffix
		}
	}
	return resource.ParseQuantity(text)
}
