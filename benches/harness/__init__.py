"""Times Mercer beside its peers, and reports ratios, objectives, test scores and memory."""
