/// What preflight demands of one host.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Requirements {}
