//! Finds the resources that the policy lists and that the cluster does not have.

use super::Reconciler;

pub async fn watch(reconciler: &Reconciler) {
    let (mut policies, status) = (reconciler.policy.clone(), &reconciler.shared.status);
    loop {
        let listed = policies.borrow_and_update().file.ownership.kinds.clone();
        match reconciler.cluster.unserved(&listed).await {
            Ok(unserved) if unserved != status.borrow().unserved => {
                unserved.iter().for_each(|it| tracing::warn!("{it}"));
                status.send_modify(|status| status.unserved = unserved);
            }
            Ok(_) => {}
            Err(error) => tracing::debug!("{error}"),
        }
        tokio::select! {
            Ok(()) = policies.changed() => {}
            () = tokio::time::sleep(reconciler.config.timers.discovery) => {}
        }
    }
}
