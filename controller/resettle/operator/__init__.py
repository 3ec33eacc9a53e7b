"""The in-cluster controller: it runs policies on their schedules, and records what each run did.

kopf calls only `handlers`. They keep a copy of the `policies`, in which the `cron` loop finds those that are due. The
`worker` runs these one at a time, and the `sweep` looks after damage, marks and old records in between. All that must
outlive the process is in the cluster, in the policies' status and in PodMoves, so any replica can take over.
"""
