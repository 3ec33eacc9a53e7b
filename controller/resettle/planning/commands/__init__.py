"""The kinds of command in a Plan. Each says how its moves are planned, and how one is checked again in a live run."""
