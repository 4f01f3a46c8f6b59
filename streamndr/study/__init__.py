"""Work on many files: scoring a corpus, comparing its systems, and fitting words correct to their scores.

listings, matching, pairs, tuning, trial      which pairs there are, and how a tuning run makes them
corpus, executors                             scoring them
comparison, breakdown, baseline, stored       comparing systems with each other, or with an earlier run
table_files, tables, columns                  reading manifests and tables of scores
logistic, fitting, sweep                      the paper's fit, and its grid of K and SNR_U
"""
