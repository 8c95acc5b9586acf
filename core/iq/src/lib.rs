//! IQ recordings: SigMF and raw samples.
