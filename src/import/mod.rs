//! From what Ansible read in an inventory to a config that gives it the same again.
//!
//! A [`Listing`] becomes a [`Draft`], which the variant's [`Importer`] adjusts. `placement` then
//! finds each variable's level in the config, and `compare` and `jinja` judge the result.

mod compare;
mod draft;
mod group_names;
mod jinja;
mod layout;
mod listing;
mod placement;
mod settings;
mod slips;

pub use draft::Draft;
pub(crate) use draft::DraftHost;
pub(crate) use jinja::Evaluated;
pub(crate) use layout::GroupChoice;
pub use layout::Layout;
pub(crate) use listing::{Listing, TwoListings};

/// Lets `ooinstall import` read a variant's inventories.
///
/// Every variable goes into the config as it is, unless [`Importer::adopt`] takes it. An import is
/// refused if the variant's inventory would then differ from the original in a group or a value.
pub trait Importer {
    /// What the groups mean.
    fn layout(&self) -> Layout;

    /// Whether an inventory that has the layout's masters is this variant's.
    fn recognizes(&self, _draft: &Draft) -> bool {
        true
    }

    /// Takes what the config has keys of its own for, such as the version, and reports mistakes.
    fn adopt(&self, _draft: &mut Draft) {}
}
