"""From scores to words correct: corpora, the logistic fit and the sweep of K and SNR_U."""
