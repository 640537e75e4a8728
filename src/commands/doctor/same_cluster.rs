//! A printed command must act on the cluster that was examined, and not on kubectl's current one.

use super::report::DoctorReport;
use crate::diagnosis::Check;

/// The flags that chose the cluster.
pub struct SameCluster(pub Vec<String>);

impl SameCluster {
    pub fn apply(&self, report: &mut DoctorReport) {
        let in_checks = |all: &mut [Check]| all.iter_mut().for_each(|it| self.in_fix(&mut it.fix));
        let survey = match report {
            DoctorReport::Errors(it) | DoctorReport::Own(it) => return in_checks(&mut it.checks),
            DoctorReport::Trial(survey) | DoctorReport::All(survey) => survey,
        };
        in_checks(&mut survey.report.checks);
        for webhook in &mut survey.webhooks {
            in_checks(&mut webhook.checks);
            self.in_fix(&mut webhook.fix);
            if let Some(way) = &mut webhook.way_out {
                (way.unblock, way.undo) = (self.command(&way.unblock), self.command(&way.undo));
            }
        }
    }

    /// The commands of a fix are the indented lines.
    fn in_fix(&self, fix: &mut Option<String>) {
        let Some(text) = fix else { return };
        let lines = text.split('\n').map(|line| match line.strip_prefix("  ") {
            Some(command) => format!("  {}", self.command(command)),
            None => line.to_owned(),
        });
        *text = Vec::from_iter(lines).join("\n");
    }

    /// A command is known by its two ends alone, since a name or a manifest may stand between them.
    fn command(&self, command: &str) -> String {
        let flags = String::from_iter(self.0.iter().map(|flag| format!(" {flag}")));
        if let Some(rest) = command.strip_prefix("kubectl ") {
            format!("kubectl{flags} {rest}")
        } else if command.starts_with("doorward ") || command.ends_with("| kubectl create -f -") {
            format!("{command}{flags}")
        } else {
            command.to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_gets_the_flags_and_no_other_text_does() {
        let mut fix = Some(
            "Run kubectl get:\n  kubectl get pods | grep a\n  doorward doctor --all\n  \
             printf %s 'kubectl a' | kubectl create -f -\n  gcloud compute"
                .to_owned(),
        );
        SameCluster(vec!["--context=b".to_owned()]).in_fix(&mut fix);
        assert_eq!(
            fix.unwrap(),
            "Run kubectl get:\n  kubectl --context=b get pods | grep a\n  doorward doctor --all --context=b\n  \
             printf %s 'kubectl a' | kubectl create -f - --context=b\n  gcloud compute"
        );
    }
}
