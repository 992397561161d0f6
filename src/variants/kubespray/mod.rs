use super::Variant;

pub(super) fn variants() -> Vec<Box<dyn Variant>> {
    Vec::new()
}
