// Package manual holds the tests that keep the README and website/docs true.
// They take the examples from the Markdown and run them on the simulators.
//
// A guide is read from top to bottom, hidden comments included:
//
//	```terraform   starts afresh with this as main.tf, on a new simulator of the cloud that its types name
//	```diff        edits main.tf; what it replaces must occur exactly once
//	```jq          is written to the file that its first line names, as in "# a.jq"
//	```console     runs each "$ " line in a shell
//	```hcl         is validated, if it is a block of this provider
//	<!-- test: grow vdb 25 -->               grows a disk to 25 GiB, outside Terraform
//	<!-- test: attach a disk -->             attaches a disk of 5 GiB to the first VM, outside Terraform
//	<!-- test: note VM_ID -->                puts the first resource's id into that variable
//	<!-- test: forget the last disk -->      damages the state as upstream does
//	<!-- test: nothing was detached -->      checks that no detach has been sent since the example began
//	<!-- test: no writes: COMMAND -->        runs a command that must not write to the cloud
//	<!-- test: COMMAND -->                   runs a command
//
// Output that a page shows may leave out whole paragraphs, but no warning and no
// error. A command must succeed unless its output shows an error or `echo $?`
// follows it. "…" stands for a part of a word that varies. Prompts are answered
// with yes.
package manual
