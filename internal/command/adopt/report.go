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
		from := "a/" + name
		to := "b/" + name
		before := r.mask(f.text)
		after := r.mask(f.after)
		if f.create {
			from = "/dev/null"
			before = ""
		} else if f.remove {
			to = "/dev/null"
			after = ""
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
		fmt.Fprintf(stderr,
			"Files changed: %d. Now run `terraform init` and `terraform plan`, which should be empty.\n", len(changes))
	}
	if r.undo {
		r.reportUndoSteps(stderr)
	}
	return nil
}

func (r *run) reportUndoSteps(w io.Writer) {
	sources := map[string]string{}
	for _, m := range r.modules {
		for _, res := range m.resources {
			if req, declared := m.required[m.upstreamName(res.cloud)]; declared {
				sources[res.cloud] = req.source
			} else if sources[res.cloud] == "" {
				sources[res.cloud] = "UPSTREAM_SOURCE"
			}
		}
	}
	if len(sources) == 0 {
		return
	}
	fmt.Fprintf(w, "State still names this provider. Once the files are changed, run in each workspace:\n\n"+
		"  terraform state replace-provider %s %s\n  terraform init\n  terraform apply\n",
		r.source, sources[sortedKeys(sources)[0]])
	if len(sources) > 1 {
		fmt.Fprintln(w, "\nThe first command hands every cloud's resources to one provider, "+
			"and the apply then records the right one for each.")
	}
}

// mask hides what may be a secret, and keeps every line at its number.
func (r *run) mask(text string) string {
	parsed, _ := parse(text, "") // every text here has been parsed before
	var secrets []udiff.Edit
	hide := func(name string, expr hclsyntax.Expression) {
		_, reference := expr.(*hclsyntax.ScopeTraversalExpr)
		if !reference && (r.sensitive[name] || secretName.MatchString(name)) {
			at := expr.Range()
			hidden := lineText.ReplaceAllString(text[at.Start.Byte:at.End.Byte], masked)
			secrets = append(secrets, udiff.Edit{Start: at.Start.Byte, End: at.End.Byte, New: hidden})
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
			value := node.Body.Attributes["default"]
			if value != nil && len(node.Labels) == 1 {
				hide(node.Labels[0], value.Expr)
			}
		}
	})
	tokens, _ := hclsyntax.LexConfig([]byte(text), "", hcl.InitialPos)
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenComment {
			hidden := secretComment.ReplaceAllString(string(token.Bytes), "${1}"+masked)
			secrets = append(secrets, udiff.Edit{Start: token.Range.Start.Byte, End: token.Range.End.Byte, New: hidden})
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
	withoutLogins := urlLogin.ReplaceAllString(shown.String(), "${1}"+masked+"@")
	return urlQuery.ReplaceAllString(withoutLogins, "${1}"+masked)
}
