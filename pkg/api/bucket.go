package api

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Rights are what a key may do in a bucket.
type Rights struct {
	Read  bool `json:"read"`
	Write bool `json:"write"`
	Owner bool `json:"owner"`
}

// Bucket is a GarageBucket.
type Bucket struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterRef  Ref    `json:"clusterRef"`
		BucketID    string `json:"bucketId"`
		GlobalAlias string `json:"globalAlias"`
		Lifecycle   *struct {
			Rules []struct{} `json:"rules"`
		} `json:"lifecycle"`
		KeyPermissions []struct {
			Rights
			KeyRef Ref `json:"keyRef"`
		} `json:"keyPermissions"`
	} `json:"spec"`
	Status struct {
		Phase             string     `json:"phase"`
		Conditions        Conditions `json:"conditions"`
		BucketID          string     `json:"bucketId"`
		GlobalAlias       string     `json:"globalAlias"`
		IncompleteUploads int64      `json:"incompleteUploads"`
		Usage             *struct {
			Bytes       int64 `json:"sizeBytes"`
			Objects     int64 `json:"objectCount"`
			ByteLimit   int64 `json:"sizeLimit"`
			ObjectLimit int64 `json:"objectLimit"`
		} `json:"quotaUsage"`
		Keys []struct {
			ID     string `json:"keyId"`
			Name   string `json:"name"`
			Rights Rights `json:"permissions"`
		} `json:"keys"`
	} `json:"status"`
}

// Key is a GarageKey, without any secret that its spec may hold.
type Key struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterRef        Ref             `json:"clusterRef"`
		ExpiresAt         string          `json:"expiresAt"`
		SecretTemplate    *SecretTemplate `json:"secretTemplate"`
		Permissions       KeyPermissions  `json:"permissions"`
		AllBuckets        *Rights         `json:"allBuckets"`
		BucketPermissions []struct {
			Rights
			BucketRef   *Ref   `json:"bucketRef"`
			BucketID    string `json:"bucketId"`
			GlobalAlias string `json:"globalAlias"`
		} `json:"bucketPermissions"`
	} `json:"spec"`
	Status struct {
		Phase       string         `json:"phase"`
		Conditions  Conditions     `json:"conditions"`
		AccessKeyID string         `json:"accessKeyId"`
		ExpiresAt   string         `json:"expiresAt"`
		Permissions KeyPermissions `json:"permissions"`
		SecretRef   *Ref           `json:"secretRef"`
		Buckets     []struct {
			Rights
			BucketID    string `json:"bucketId"`
			GlobalAlias string `json:"globalAlias"`
		} `json:"buckets"`
	} `json:"status"`
}

// KeyPermissions are a key's rights beyond any one bucket.
type KeyPermissions struct {
	CreateBucket bool `json:"createBucket"`
}

// SecretTemplate renames a key's Secret and its entries. Empty names are the operator's defaults.
type SecretTemplate struct {
	Name               string `json:"name"`
	AccessKeyIDKey     string `json:"accessKeyIdKey"`
	SecretAccessKeyKey string `json:"secretAccessKeyKey"`
	EndpointKey        string `json:"endpointKey"`
	RegionKey          string `json:"regionKey"`
}

// Expiry is when the key stops working, as Garage has it or else as the spec asks; empty is never.
func (k *Key) Expiry() string { return cmp.Or(k.Status.ExpiresAt, k.Spec.ExpiresAt) }

// Expired goes by the date, because the key's phase follows only minutes later.
func (k *Key) Expired(now time.Time) bool {
	at, err := time.Parse(time.RFC3339, k.Expiry())
	return err == nil && !at.After(now)
}
