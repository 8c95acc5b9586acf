//! Authentication methods and the model file.
