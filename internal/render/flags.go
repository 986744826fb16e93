package render

import "github.com/spf13/pflag"

// Flags lists flags for help, wrapped to a width unless that is 0. Only a switch that is on by
// default shows [=true|false], since the others are never given a value.
func Flags(flags *pflag.FlagSet, width int) string {
	shown := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.VisitAll(func(flag *pflag.Flag) {
		listed := *flag
		if flag.DefValue == "false" {
			listed.Value = struct{ pflag.Value }{flag.Value} // hides IsBoolFlag
		}
		shown.AddFlag(&listed)
	})
	return shown.FlagUsagesWrapped(width)
}
