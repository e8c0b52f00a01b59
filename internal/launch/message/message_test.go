package message

import (
	"bytes"
	"encoding/gob"
	"reflect"
	"testing"
)

func TestEveryMessageCanBeSent(t *testing.T) {
	Register()
	for _, body := range bodies() {
		var buf bytes.Buffer
		var got Envelope
		if err := gob.NewEncoder(&buf).Encode(Envelope{AllHosts, body}); err != nil {
			t.Fatal(err)
		}
		if err := gob.NewDecoder(&buf).Decode(&got); err != nil || !reflect.DeepEqual(got, Envelope{AllHosts, body}) {
			t.Errorf("%T came back as %v, %v", body, got, err)
		}
	}
}

func TestDigestSeesNestedFields(t *testing.T) {
	before := func() any { type item struct{ A int }; return []item{} }()
	renamed := func() any { type item struct{ B int }; return []item{} }()
	retyped := func() any { type item struct{ A int32 }; return []item{} }()
	same := func() any { type item struct{ A int }; return []item{} }()
	if d := digest(before); d == digest(renamed) || d == digest(retyped) || d != digest(same) {
		t.Error(d, digest(renamed), digest(retyped), digest(same))
	}
}
