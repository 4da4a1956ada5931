//! Why a system may refuse the namespaces of the full sandbox, and what its user can do.

use std::path::Path;

/// Each setting of the kernel's, the value with which it refuses user namespaces, and the value that allows them.
const SETTINGS: [(&str, &str, &str); 3] = [
    ("user.max_user_namespaces", "0", "15000"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
];

/// What the user can do so that the system allows user namespaces. On Linux there is always advice to give.
pub fn cure_for_refused_namespaces() -> Option<String> {
    let refuses = |(name, refusing, _): &(&str, &str, &str)| {
        let value = std::fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/")));
        value.is_ok_and(|value| value.trim() == *refusing)
    };
    Some(match SETTINGS.into_iter().find(refuses) {
        Some((name, _, allowing)) if name.contains("apparmor") => format!(
            "AppArmor restricts user namespaces. Give {} a profile with `flags=(unconfined)` and the rule `userns,`, \
             or run `sudo sysctl {name}={allowing}`.",
            std::env::current_exe().unwrap_or_default().display()
        ),
        Some((name, _, allowing)) => {
            format!("To allow user namespaces, run `sudo sysctl {name}={allowing}`, and put that in /etc/sysctl.d.")
        }
        None => "In a container, allow user namespaces with `--security-opt seccomp=unconfined --security-opt \
                 systempaths=unconfined`. If the container itself is guard enough, set `sandbox.backend = \"landlock\"`."
            .to_owned(),
    })
}
