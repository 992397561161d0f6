use super::OpenShift;
use crate::variants::import::Importer;

impl Importer for OpenShift {}
