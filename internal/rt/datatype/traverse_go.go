package datatype

// These traversals keep their own stacks, since types may be nested MaxDepth deep.

// BottomUp yields t and all the types that it is made of, each once and after its own parts.
func (t *Type) BottomUp(yield func(*Type) bool) {
	type frame struct {
		t    *Type
		next int // in t.types
	}
	seen := map[*Type]bool{}
	for stack := []frame{{t: t}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		if top.next == len(top.t.types) {
			if !yield(top.t) {
				return
			}
			stack = stack[:len(stack)-1]
			continue
		}
		part := top.t.types[top.next]
		top.next++
		if !seen[part] {
			seen[part], stack = true, append(stack, frame{t: part})
		}
	}
}

// signatureUnit returns the type whose signature t's signature repeats: a predefined type, or a
// struct of different members.
func (t *Type) signatureUnit() *Type {
	if t.repeated != nil {
		return t.repeated
	}
	return t
}

// Basics visits the packed stream of count elements as runs of predefined types.
func (t *Type) Basics(count int, visit func(basic *Type, count int)) {
	type frame struct {
		t           *Type // a struct
		count, next int   // the elements left, and the next member of the current element
	}
	var stack []frame
	enter := func(t *Type, count int) {
		if count == 0 || t.Size() == 0 {
			return
		}
		unit := t.signatureUnit()
		count *= t.Size() / unit.Size()
		if unit.Predefined() {
			visit(unit, count)
		} else {
			stack = append(stack, frame{t: unit, count: count})
		}
	}
	for enter(t, count); len(stack) > 0; {
		top := &stack[len(stack)-1]
		member, length := top.t.types[top.next], top.t.args[1+top.next]
		top.next++
		if top.next == len(top.t.types) {
			top.count, top.next = top.count-1, 0
		}
		if top.count == 0 {
			stack = stack[:len(stack)-1]
		}
		enter(member, length)
	}
}
