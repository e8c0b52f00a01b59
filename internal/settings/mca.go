package settings

import (
	"slices"
	"strings"

	"github.com/tutti-mpi/tutti/internal/fault"
)

// mcaAliases pairs Open MPI's parameters with the settings that mean the same.
var mcaAliases = [...][2]string{
	{"btl", "transports"},
	{"btl_tcp_if_include", "interfaces"},
	{"hwloc_base_binding_policy", "bind_to"},
	{"hwloc_default_binding_policy", "bind_to"},
	{"hwloc_base_report_bindings", "report_bindings"},
	{"plm_rsh_agent", "ssh"},
	{"plm_ssh_agent", "ssh"},
	{"orte_rsh_agent", "ssh"},
	{"plm_rsh_args", "ssh_args"},
	{"plm_ssh_args", "ssh_args"},
	{"routed_radix", "fan_out"},
	{"rmaps_base_mapping_policy", "map_by"},
	{"rmaps_default_mapping_policy", "map_by"},
}

// MCA interprets "--mca name value". It returns the setting to change and the text to give it. If
// there is no such setting, text is empty if Tutti already does what was asked, and otherwise a
// warning that the parameter is ignored.
func MCA(name, value string) (s *Setting, text string, err error) {
	key := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	if rest, tuned := strings.CutPrefix(key, "coll_tuned_"); tuned && slices.ContainsFunc(Table, func(s Setting) bool { return s.noFlag && s.Name == rest }) {
		key = rest
	}
	switch key {
	case "coll_tuned_use_dynamic_rules":
		return nil, "", nil
	case "btl_tcp_if_exclude":
		key, value = "interfaces", "^"+value
	case "plm":
		if _, known := Starters[value]; known {
			key = "starter"
		}
	case "plm_rsh_no_tree_spawn", "plm_ssh_no_tree_spawn":
		if flat, _ := parseSwitch(value); flat {
			key, value = "fan_out", "0"
		}
	case "btl_vader_single_copy_mechanism", "btl_sm_single_copy_mechanism":
		key = "single_copy"
		if value == "none" {
			value = "off"
		} else {
			value = "on"
		}
	}
	for _, alias := range mcaAliases {
		if key == alias[0] {
			key = alias[1]
		}
	}
	var names []string
	for i := range Table {
		if s := &Table[i]; s.Scope != Compiler {
			if s.Name == key {
				return s, value, nil
			}
			names = append(names, s.Name)
		}
	}
	if hint := Suggest(key, "", names); hint != "" {
		return nil, "", fault.New(fault.Arg, "--mca %s is not a setting%s", name, hint)
	}
	return nil, "ignoring --mca " + name + " " + value + ": Tutti has no such setting", nil
}
