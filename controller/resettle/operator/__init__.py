"""The in-cluster controller: it runs policies on their schedules, and records what each run did.

Start at `handlers`, which is all that kopf calls. From there a policy goes to `cron`, to `worker`, and to `run`.

What must outlive the process is in the cluster: a policy's status says which runs are due, and `coordination` keeps
the moves under way and what earlier ones have taught. So any replica can take over at any step.
"""
