package openstack

// schedulerHints merges the scheduler_hints blocks, whose arguments have the services' own names.
func schedulerHints(d reader) map[string]any {
	hints := map[string]any{}
	for _, block := range nested(d, "scheduler_hints") {
		for name, value := range block {
			switch value := value.(type) {
			case string:
				if value != "" {
					hints[name] = value
				}
			case []any:
				if earlier, _ := hints[name].([]string); len(value) > 0 {
					hints[name] = append(earlier, texts(value)...)
				}
			case map[string]any:
				for key, extra := range value {
					hints[key] = extra
				}
			}
		}
	}
	return hints
}
