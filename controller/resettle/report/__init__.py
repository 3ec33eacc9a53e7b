"""Says what a plan or a run has come to.

`build` makes one `Report` value, the same for a dry run and a live one, and `formats` writes it for a terminal, as JSON
or YAML, as Markdown or as a page. The sentences come from `headline`, `next_step`, `phrases`, `refusals` and
`remedy_table`, so that all formats say the same. `explain` and `history` make the values of those two commands.
"""
