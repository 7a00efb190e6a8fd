package stacksim

import (
	"maps"
	"net/http"
	"slices"

	"github.com/multidisk/terraform-provider-multidisk/internal/testkit/sim"
)

var serverDataRoutes = []route{
	{"GET servers/*/metadata", sim.Read, 0, nil, onServer(func(_ *Cloud, _ *call, s *server) *answer {
		return ok(doc{"metadata": s.metadata})
	})},
	{"POST servers/*/metadata", sim.OtherWrite, 0, metadataSchema, editing("update metadata", mergeMetadata)},
	{"PUT servers/*/metadata", sim.OtherWrite, 0, metadataSchema, editing("update metadata", func(q *call, s *server) *answer {
		clear(s.metadata)
		return mergeMetadata(q, s)
	})},
	{"PUT servers/*/metadata/*", sim.OtherWrite, 0, object(required("meta", metadataMap)), editing("update metadata", putMetadatum)},
	{"DELETE servers/*/metadata/*", sim.OtherWrite, 0, nil, editing("delete metadata", deleteMetadatum)},

	{"GET servers/*/tags", sim.Read, 26, nil, onServer(func(_ *Cloud, _ *call, s *server) *answer {
		return ok(doc{"tags": s.tags})
	})},
	{"PUT servers/*/tags", sim.OtherWrite, 26, object(required("tags", arrayOf(tagText))),
		editing("update tag", func(q *call, s *server) *answer {
			s.tags = tagSet(q.body.texts("tags"))
			return ok(doc{"tags": s.tags})
		})},
	{"DELETE servers/*/tags", sim.OtherWrite, 26, nil, editing("delete tags", func(_ *call, s *server) *answer {
		s.tags = tagSet(nil)
		return noContent()
	})},
	{"PUT servers/*/tags/*", sim.OtherWrite, 26, nil, editing("update tag", addTag)},
	{"DELETE servers/*/tags/*", sim.OtherWrite, 26, nil, editing("delete tag", deleteTag)},
}

// editing guards changes to metadata and tags, which a task does not block.
func editing(operation string, edit func(*call, *server) *answer) handler {
	return onServer(func(_ *Cloud, q *call, s *server) *answer {
		if refusal := s.inState(operation, "active", "paused", "suspended", "stopped"); refusal != nil {
			return refusal
		}
		return edit(q, s)
	})
}

func mergeMetadata(q *call, s *server) *answer {
	maps.Copy(s.metadata, q.body.textMap("metadata"))
	return ok(doc{"metadata": s.metadata})
}

func putMetadatum(q *call, s *server) *answer {
	meta := q.body.textMap("meta")
	if _, has := meta[q.args[1]]; !has || len(meta) != 1 {
		return badRequest("Request body and URI mismatch")
	}
	maps.Copy(s.metadata, meta)
	return ok(doc{"meta": meta})
}

func deleteMetadatum(q *call, s *server) *answer {
	if _, has := s.metadata[q.args[1]]; !has {
		return notFound("Metadata item was not found")
	}
	delete(s.metadata, q.args[1])
	return noContent()
}

func addTag(q *call, s *server) *answer {
	if problem := tagText("tag", q.args[1], q.version); problem != "" {
		return badRequest("%s", problem)
	}
	if slices.Contains(s.tags, q.args[1]) {
		return noContent()
	}
	s.tags = tagSet(append(s.tags, q.args[1]))
	return &answer{status: http.StatusCreated}
}

func deleteTag(q *call, s *server) *answer {
	if !slices.Contains(s.tags, q.args[1]) {
		return notFound("Instance %s has no tag '%s'", s.id, q.args[1])
	}
	s.tags = without(s.tags, q.args[1])
	return noContent()
}
