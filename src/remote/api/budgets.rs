//! The disruption budgets that would hold up a drain.

use serde_json::Value;

use super::{Api, listing, parse};
use crate::config::Host;
use crate::observed::{Answer, Budget};
use crate::remote::quote;

impl Api<'_> {
    /// Those that allow no eviction now, with the nodes of the pods that a drain would evict.
    pub fn spent_budgets(&self, lead: &Host) -> Answer<Vec<Budget>> {
        let json = self.ask(lead, "$client get poddisruptionbudgets --all-namespaces -o json")?;
        let list: Value = serde_json::from_str(&json).map_err(|_| parse::complaint(&json))?;
        let mut budgets = Vec::new();
        for budget in list["items"].as_array().into_iter().flatten() {
            let (status, selector) = (&budget["status"], &budget["spec"]["selector"]);
            if status["disruptionsAllowed"].as_i64().unwrap_or(0) > 0 || selector.is_null() {
                continue;
            }
            let text = |field: &str| budget["metadata"][field].as_str().unwrap_or_default();
            let pods =
                format!("pods -n {} -l {}", quote(text("namespace")), quote(&as_flag(selector)));
            let pods = self.ask(
                lead,
                &listing(
                    &pods,
                    &[".spec.nodeName", ".status.phase", ".metadata.ownerReferences[*].kind"],
                ),
            )?;
            let evicted = parse::rows(&pods)
                .filter(|[_, phase, owner]| *phase == "Running" && *owner != "DaemonSet");
            let nodes = evicted.map(|[node, _, _]| node.to_owned()).collect();
            budgets.push(Budget { name: format!("{}/{}", text("namespace"), text("name")), nodes });
        }
        Ok(budgets)
    }
}

/// A label selector as the client's `-l` takes it.
fn as_flag(selector: &Value) -> String {
    let mut terms = Vec::new();
    for (key, value) in selector["matchLabels"].as_object().into_iter().flatten() {
        terms.push(format!("{key}={}", value.as_str().unwrap_or_default()));
    }
    for expression in selector["matchExpressions"].as_array().into_iter().flatten() {
        let key = expression["key"].as_str().unwrap_or_default();
        let values: Vec<&str> = expression["values"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        terms.push(match expression["operator"].as_str() {
            Some("In") => format!("{key} in ({})", values.join(",")),
            Some("NotIn") => format!("{key} notin ({})", values.join(",")),
            Some("DoesNotExist") => format!("!{key}"),
            _ => key.to_owned(),
        });
    }
    terms.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_keeps_its_expressions() {
        let selector = serde_json::json!({
            "matchLabels": {"app": "db"},
            "matchExpressions": [
                {"key": "tier", "operator": "In", "values": ["a", "b"]},
                {"key": "canary", "operator": "DoesNotExist"},
            ],
        });
        assert_eq!(as_flag(&selector), "app=db,tier in (a,b),!canary");
    }
}
