package adopt

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	masked      = "(sensitive)"
	secretWords = `pass|secret|token|credential|private|(?:access|api)_?key|user_data`
	// One line of context shows which block changes, and little else of the file.
	contextLines = 1
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords)
	// secretComment finds the like of a password that was commented out.
	secretComment = regexp.MustCompile(`(?i)((?:` + secretWords + `|key)\w*["']?[ \t]*[=:][ \t]*)[^\r\n]+`)
	urlLogin      = regexp.MustCompile(`(://)[^/\s"]+@`)
	urlQuery      = regexp.MustCompile(`(?i)([?&]\w*(?:` + secretWords + `|key|sig)\w*=)[^&\s"]+`)
	lineText      = regexp.MustCompile(`[^\r\n]+`)
)

// report prints the diff, and then what is left for the user to do.
func (r *run) report(changes []*file, stdout, stderr io.Writer) error {
	for _, f := range changes {
		name := r.relative(f.path)
		from, to, before, after := "a/"+name, "b/"+name, r.mask(f.text), r.mask(f.after)
		if f.create {
			from, before = "/dev/null", ""
		} else if f.remove {
			to, after = "/dev/null", ""
		}
		diff, err := udiff.ToUnified(from, to, before, udiff.Lines(before, after), contextLines)
		if err != nil {
			return err
		}
		fmt.Fprint(stdout, diff)
	}
	for _, note := range r.notes {
		fmt.Fprintln(stderr, "Note:", note)
	}
	switch {
	case len(changes) == 0:
		fmt.Fprintln(stderr, "Nothing to change.")
		return nil
	case !r.write:
		fmt.Fprintf(stderr, "Files to change: %d. Pass -write to change them.\n", len(changes))
	case r.undo:
		fmt.Fprintf(stderr, "Files changed: %d.\n", len(changes))
	default:
		fmt.Fprintf(stderr, "Files changed: %d. Now run `terraform init` and `terraform plan`, which should be empty.\n", len(changes))
	}
	if r.undo {
		r.reportWayBack(stderr)
	}
	return nil
}

func (r *run) reportWayBack(w io.Writer) {
	sources := map[string]string{}
	for _, m := range r.modules {
		for _, u := range m.users {
			if req, declared := m.required[m.upstreamName(u.cloud)]; declared {
				sources[u.cloud] = req.source
			} else if sources[u.cloud] == "" {
				sources[u.cloud] = "UPSTREAM_SOURCE"
			}
		}
	}
	if len(sources) == 0 {
		return
	}
	fmt.Fprintf(w, "State still names this provider. Once the files are changed, run in each workspace:\n\n"+
		"  terraform state replace-provider %s %s\n  terraform init\n  terraform apply\n", r.source, sources[sortedKeys(sources)[0]])
	if len(sources) > 1 {
		fmt.Fprintln(w, "\nThe first command hands every cloud's resources to one provider, and the apply then records the right one for each.")
	}
}

// mask hides what may be a secret, and keeps every line at its number.
func (r *run) mask(text string) string {
	parsed, _ := parse(text, "") // every text here has been parsed before
	var secrets []udiff.Edit
	hide := func(name string, expr hclsyntax.Expression) {
		if _, reference := expr.(*hclsyntax.ScopeTraversalExpr); !reference && (r.sensitive[name] || secretName.MatchString(name)) {
			at := expr.Range()
			secrets = append(secrets, udiff.Edit{Start: at.Start.Byte, End: at.End.Byte, New: lineText.ReplaceAllString(text[at.Start.Byte:at.End.Byte], masked)})
		}
	}
	walk(parsed.Body, func(node hclsyntax.Node) {
		switch node := node.(type) {
		case *hclsyntax.Attribute:
			if !strings.HasPrefix(node.Name, guardPrefix) {
				hide(node.Name, node.Expr)
			}
		case *hclsyntax.ObjectConsExpr:
			for _, item := range node.Items {
				hide(literal(item.KeyExpr), item.ValueExpr)
			}
		case *hclsyntax.Block:
			if value := node.Body.Attributes["default"]; value != nil && len(node.Labels) == 1 {
				hide(node.Labels[0], value.Expr)
			}
		}
	})
	tokens, _ := hclsyntax.LexConfig([]byte(text), "", hcl.InitialPos)
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenComment {
			secrets = append(secrets, udiff.Edit{Start: token.Range.Start.Byte, End: token.Range.End.Byte, New: secretComment.ReplaceAllString(string(token.Bytes), "${1}"+masked)})
		}
	}
	udiff.SortEdits(secrets)
	var shown strings.Builder
	done := 0
	for _, secret := range secrets {
		if secret.Start >= done { // else it lies within the last
			shown.WriteString(text[done:secret.Start] + secret.New)
			done = secret.End
		}
	}
	shown.WriteString(text[done:])
	return urlQuery.ReplaceAllString(urlLogin.ReplaceAllString(shown.String(), "${1}"+masked+"@"), "${1}"+masked)
}
