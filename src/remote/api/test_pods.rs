//! Pods that lend their network to a test, and that go away however the run ends.
//!
//! A session on a master deletes them as soon as its input ends. Should that master go down too,
//! the cluster does it: they belong to a Job that runs nothing, and that deletes itself at a
//! deadline.

use std::time::Duration;

use serde_json::{Value, json};

use super::get::Query;
use super::{Api, DEADLINE, objects};
use crate::config::Host;
use crate::observed::{Answer, NoAnswer, Pod};
use crate::remote::script::PATH;
use crate::remote::{Dialogue, Privilege, Target, quote, random_hex};

const LABEL: &str = "ooinstall.io/test";
/// Lists the images of whichever runtime is there, and picks the one that holds each pod's
/// namespaces.
const FIND_PAUSE: &str = r#"for list in 'ctr -n k8s.io images ls -q' 'k3s ctr -n k8s.io images ls -q' 'crictl images' 'docker images'; do
  $list 2>/dev/null | awk '{print NF == 1 ? $1 : $1 ":" $2}' | grep -E '(^|/)((mirrored-)?pause(-amd64|-arm64)?|(origin|ose)-pod):[^/:<]+$' | sort -V | tail -n 1 | grep . && exit
done"#;

pub(crate) struct TestPods<'a> {
    api: &'a Api<'a>,
    lead: &'a Host,
    namespace: &'static str,
    run: String,
    sweeper: Box<dyn Dialogue>,
}

impl<'a> Api<'a> {
    /// Makes a pod on each host's node, from the pause image that is there already.
    pub fn start_test_pods(
        &'a self,
        lead: &'a Host,
        nodes: &[(&Host, &str)],
        lifetime: Duration,
    ) -> Answer<TestPods<'a>> {
        let images = self.remote.in_parallel(nodes, |(host, _)| self.ask(host, FIND_PAUSE).ok());
        // A node that has run no pod yet fetches the same image for its first.
        let usual =
            images.iter().flatten().next().cloned().or_else(|| self.ask(lead, FIND_PAUSE).ok());
        let usual = usual.ok_or("no node has a pause image")?;

        let pods = TestPods::begin(
            self,
            lead,
            self.access.test_namespace.ok_or("this variant has no place for them")?,
        )?;
        let pod = |image: &str| pod_spec(image.trim(), lifetime);
        let owner = pods.create(&json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": pods.metadata("owner"),
            "spec": {
                "parallelism": 0,
                "activeDeadlineSeconds": lifetime.as_secs(),
                "ttlSecondsAfterFinished": 0,
                "template": {"spec": pod(&usual)},
            },
        }))?;
        let on_node = |(at, ((_, node), image)): (usize, (&(&Host, &str), &Option<String>))| {
            let (mut metadata, mut spec) =
                (pods.metadata(&at.to_string()), pod(image.as_ref().unwrap_or(&usual)));
            metadata["ownerReferences"] = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": pods.metadata("owner")["name"], "uid": owner.trim()}]);
            spec["nodeName"] = json!(node);
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
        };
        let items: Vec<Value> = nodes.iter().zip(&images).enumerate().map(on_node).collect();
        for some in items.chunks(100) {
            pods.create(&json!({"apiVersion": "v1", "kind": "List", "items": some}))?;
        }
        Ok(pods)
    }
}

impl<'a> TestPods<'a> {
    fn begin(api: &'a Api<'a>, lead: &'a Host, namespace: &'static str) -> Answer<Self> {
        let could_not_ask = |why: &dyn std::fmt::Display| NoAnswer::CouldNotAsk(why.to_string());
        let run = random_hex(4).map_err(|why| could_not_ask(&why))?;
        let mut sweeper = api
            .remote
            .converse(&Target::of(api.cluster, lead), Privilege::Root)
            .map_err(|why| could_not_ask(&why))?;
        let script = |lines: &[String]| {
            let (setup, ready) = (api.setup(lead), lines.concat());
            format!(
                "{{\n{PATH}\ntrap '' HUP PIPE\n{setup}echo; echo {ready}read -r tag _\n\
                 $client -n {namespace} delete pods,jobs -l {LABEL}={run} >/dev/null && echo \"$tag deleted\"\nexit\n}}\n"
            )
        };
        if sweeper
            .ask(&["ready".into()], &script, api.remote.settings.connect_timeout + DEADLINE)
            .is_empty()
        {
            return Err(could_not_ask(&sweeper.failure()));
        }
        Ok(Self { api, lead, namespace, run, sweeper })
    }

    /// `explains` also fetches why those that are not ready are not.
    pub fn read(&self, explains: bool) -> Answer<Vec<Pod>> {
        let query = Query::list("pods", self.namespace, &format!("{LABEL}={}", self.run));
        let [list] = self.api.get(self.lead, [query]);
        let mut pods = objects::pods(list)?;
        if explains {
            self.api.explain(self.lead, self.namespace, &mut pods);
        }
        Ok(pods)
    }

    /// Waits until they are gone, and returns whether they are.
    pub fn delete(mut self, deadline: Duration) -> bool {
        !self.sweeper.ask(&["delete".into()], &<[String]>::concat, deadline).is_empty()
    }

    fn metadata(&self, suffix: &str) -> Value {
        json!({"name": format!("ooinstall-test-{}-{suffix}", self.run), "labels": {LABEL: self.run}})
    }

    /// Returns the object's UID. An old API server does not know every field, and may ignore it.
    fn create(&self, object: &Value) -> Answer<String> {
        let create = format!(
            "$client -n {} create --validate=false -f - -o 'jsonpath={{.metadata.uid}}'",
            self.namespace
        );
        self.api.ask_within(
            self.lead,
            &format!("printf %s {} | {create}", quote(&object.to_string())),
            2 * DEADLINE,
        )
    }
}

/// One that the strictest Pod Security Standard admits, and that no taint keeps away.
fn pod_spec(image: &str, lifetime: Duration) -> Value {
    json!({
        "restartPolicy": "Never",
        "activeDeadlineSeconds": lifetime.as_secs(),
        // With none, it would leave the API before its node has stopped it.
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": false,
        "tolerations": [{"operator": "Exists"}],
        "securityContext": {"runAsNonRoot": true, "runAsUser": 65535, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [{
            "name": "pause",
            "image": image,
            "imagePullPolicy": "IfNotPresent",
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        }],
    })
}
