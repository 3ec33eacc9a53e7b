"""The command line.

`app` declares the commands and their options, and imports a command's work from `commands` only when it runs, so that
--help is quick. `sources` turns the options into a policy and a cluster or a file to read. `results` prints what a
command returns and picks the exit status, and `main` turns any error into one message.
"""
