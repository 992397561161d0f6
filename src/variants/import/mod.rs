/// Reads one family of inventories.
pub trait Importer {}
