"""The work of each command. `app` imports a module only when its command runs."""
