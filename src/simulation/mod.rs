//! Whole commands, run against a simulated cluster of the built-in variant.
//!
//! `world` is the machines and their clusters. `transport` answers ooinstall's questions from it, and
//! `scripts` changes it as the real ones would. Neither knows anything of plans: they judge what
//! is done to them. This shows ooinstall's decisions; what kubeadm and etcd then do is for the lab.

mod adoption;
mod client;
mod dns;
mod etcd_lead;
mod inventory;
mod maintenance;
mod members;
mod operator;
mod reads;
mod recovery;
mod scripts;
mod setup;
mod tests;
mod transport;
mod upstream;
mod workloads;
mod world;
