"""The warnings about a policy that an option can meet. Each kind is known by the sentence that ends it."""

GIVE_A_SCHEDULE = "Give one with convert --schedule."
READ_AS_DRY_RUN = "So the policy is read as a dry run."
MAY_BE_DRY_RUN = "If upstream is in dry run or suspended there, that is not carried over."
