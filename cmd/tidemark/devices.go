package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/tidemark/tidemark/benchstat"
	"github.com/tidemark/tidemark/queue"
)

type devicesCommand struct{}

func (devicesCommand) Run() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "device\tmodel\tvariants")
	var absent []string
	for _, vendor := range queue.Vendors() {
		found, err := vendor.List()
		for _, info := range found {
			fmt.Fprintf(table, "%s\t%s\t%s\n", info.Name, benchstat.Printable(info.Model), strings.Join(info.Variants, ", "))
		}
		if err == nil && len(found) == 0 {
			err = errors.New("the driver reports no device")
		}
		if err != nil {
			name := vendor.Name
			for reason := range strings.SplitSeq(err.Error(), "\n") {
				absent, name = append(absent, name+"\t"+benchstat.Printable(reason)), ""
			}
		}
	}
	if len(absent) > 0 {
		fmt.Fprintf(table, "\nnot found\twhy\n%s\n", strings.Join(absent, "\n"))
	}
	return table.Flush()
}
