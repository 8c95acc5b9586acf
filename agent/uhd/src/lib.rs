//! USRPs through libuhd, loaded at run time.
