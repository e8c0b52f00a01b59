// Command inlineflags prints the value of -gcflags with which the core is built. With it, restricted Go
// inlines each function that has the comment //tutti:inline, however long that is.
//
// A call in Go costs about twenty instructions, since it saves no register, and the compiler inlines only functions of a few
// lines, unless a profile says that they are hot. So this writes such a profile from the source, in the folder that
// its argument names. Run it in the module's root. Without the flags the code is the same, only slower.
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const module = "github.com/tutti-mpi/tutti/"

var restrictedFiles = []string{"internal/rt/*/*.go", "abi/internal/direct/*.go", "abi/internal/handle/*.go"}

type function struct {
	symbol, name string // the linker's name for it, and its own
	line         int
	marked       bool
	calls        []call
}

type call struct {
	name string
	line int
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: inlineflags FOLDER")
	}
	var functions []function
	for _, pattern := range restrictedFiles {
		paths, _ := filepath.Glob(pattern) // the pattern is valid
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				functions = append(functions, functionsIn(path)...)
			}
		}
	}
	text := profile(functions)
	// The build cache knows the profile only by its name.
	path := filepath.Join(os.Args[1], fmt.Sprintf("inline-%.8x", sha256.Sum256(text)))
	if err := os.WriteFile(path, text, 0o644); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s...=-pgoprofile=%s -d=pgoinlinecdfthreshold=100,pgoinlinebudget=5000,pgodevirtualize=0,alignhot=0\n", module, path)
}

func functionsIn(path string) (functions []function) {
	lines := token.NewFileSet()
	file, err := parser.ParseFile(lines, path, nil, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		log.Fatal(err)
	}
	for _, declaration := range file.Decls {
		if d, ok := declaration.(*ast.FuncDecl); ok {
			f := function{symbol: module + filepath.Dir(path) + "." + receiver(d) + d.Name.Name, name: d.Name.Name, line: lines.Position(d.Name.Pos()).Line}
			f.marked = d.Doc != nil && slices.ContainsFunc(d.Doc.List, func(c *ast.Comment) bool { return c.Text == "//tutti:inline" })
			for node := range ast.Preorder(d) {
				if c, ok := node.(*ast.CallExpr); ok {
					callee, _, _ := strings.Cut(types.ExprString(c.Fun), "[") // without type arguments
					f.calls = append(f.calls, call{callee[strings.LastIndex(callee, ".")+1:], lines.Position(c.Lparen).Line})
				}
			}
			functions = append(functions, f)
		}
	}
	return functions
}

// receiver returns what comes before a method's name in its symbol.
func receiver(d *ast.FuncDecl) string {
	if d.Recv == nil {
		return ""
	}
	t := types.ExprString(d.Recv.List[0].Type)
	if t[0] == '*' {
		return "(" + t + ")."
	}
	return t + "."
}

// profile returns a profile in the form that "go tool preprofile" writes: caller, callee, the call's line less the caller's, and a weight.
// The compiler takes a call in an inlined function for the outermost caller's. A call stands for all marked functions of its name, which does no harm.
func profile(functions []function) []byte {
	marked := map[string][]function{}
	for _, f := range functions {
		if f.marked {
			marked[f.name] = append(marked[f.name], f)
		}
	}
	text, written := bytes.NewBufferString("GO PREPROFILE V1\n"), map[string]bool{}
	var addCalls func(outermost, f function)
	addCalls = func(outermost, f function) {
		for _, c := range f.calls {
			for _, callee := range marked[c.name] {
				edge := fmt.Sprintf("%s\n%s\n%d 1\n", outermost.symbol, callee.symbol, c.line-outermost.line)
				if !written[edge] {
					written[edge] = true
					text.WriteString(edge)
					addCalls(outermost, callee)
				}
			}
		}
	}
	for _, f := range functions {
		addCalls(f, f)
	}
	return text.Bytes()
}
