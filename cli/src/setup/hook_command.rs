//! Tells capture hooks, ours and the JS reference's, from everyone else's. In doubt it is neither.

/// A hook that setup may replace, with the record that it writes.
#[derive(Debug, PartialEq, Eq)]
pub struct KnownHook {
    pub is_ours: bool,
    /// The words that start its program.
    pub start: Vec<String>,
    pub root: Option<String>,
    pub owner: Option<String>,
}

impl KnownHook {
    /// `launcher` is how this command was started.
    pub fn recognise(command: &str, launcher: &[String]) -> Option<Self> {
        let words = shlex::split(command)?;
        let is_reference = words.get(1).is_some_and(|script| {
            script.ends_with("/capture.mjs") || script.ends_with("/capture-hook.mjs")
        });
        let (start, flags) = match words.iter().position(|word| word == "capture") {
            _ if is_reference => words.split_at(2),
            Some(place) => (&words[..place], &words[place + 1..]),
            None => return None,
        };
        let mut hook =
            Self { is_ours: !is_reference, start: start.to_vec(), root: None, owner: None };
        let mut switches = Vec::new();
        let mut flags = flags.iter();
        while let Some(flag) = flags.next() {
            match flag
                .split_once('=')
                .map_or((flag.as_str(), None), |(name, value)| (name, Some(value)))
            {
                ("--root", value) => {
                    hook.root = Some(value.or_else(|| flags.next().map(String::as_str))?.to_owned())
                }
                ("--owner", value) => {
                    hook.owner =
                        Some(value.or_else(|| flags.next().map(String::as_str))?.to_owned())
                }
                (switch @ ("--hook" | "--quiet" | "--sessions-only" | "--no-index"), None) => {
                    switches.push(switch)
                }
                // Anything more, such as `&& notify`, is the user's own.
                _ => return None,
            }
        }
        if is_reference {
            hook.root = hook
                .root
                .map(|root| root.replacen("${HOME}/", "~/", 1).replacen("$HOME/", "~/", 1));
            let needs_a_shell = [&hook.root, &hook.owner]
                .into_iter()
                .flatten()
                .any(|value| value.contains(['$', '`', ';']));
            let fits = switches.contains(&"--quiet")
                && (hook.owner.is_some() || switches.contains(&"--sessions-only"));
            return (fits && !needs_a_shell).then_some(hook);
        }
        (switches.contains(&"--hook") && starts_us(start, launcher)).then_some(hook)
    }
}

/// Whether the words `start` run this program, wherever it was installed.
pub fn starts_us(start: &[String], launcher: &[String]) -> bool {
    let is_launcher = match start {
        [] => return false,
        [path] | [_, path] => {
            path.rsplit('/').next().is_some_and(|it| it.starts_with("turn-record"))
        }
        // Python, as release 0.1 started it.
        [_, flag, module] => flag == "-m" && module == "turnrecord",
        [_, isolated, flag, script, _package_folder] => {
            isolated == "-I" && flag == "-c" && script.contains("from turnrecord.__main__ ")
        }
        _ => false,
    };
    is_launcher || start == launcher
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recognise(command: &str) -> Option<(bool, Option<String>, Option<String>)> {
        KnownHook::recognise(command, &[]).map(|hook| (hook.is_ours, hook.root, hook.owner))
    }

    #[test]
    fn capture_hooks_give_their_record() {
        let some = |text: &str| Some(text.to_owned());
        assert_eq!(
            recognise("node /o/bin/capture.mjs --owner mac --quiet"),
            Some((false, None, some("mac")))
        );
        assert_eq!(
            recognise("node '/a b/capture-hook.mjs' --sessions-only --quiet --root $HOME/r"),
            Some((false, some("~/r"), None))
        );
        assert_eq!(
            recognise("'/a b/turn-record' capture --hook --root '/r $x' --owner=-m"),
            Some((true, some("/r $x"), some("-m")))
        );
    }

    #[test]
    fn hooks_that_any_python_wrote_are_ours() {
        for start in [
            "/venv/bin/python -m turnrecord",
            "/venv/bin/python -I -c 'from turnrecord.__main__ import main; main()' /venv/lib",
        ] {
            let command = format!("{start} capture --hook --root /r");
            assert_eq!(recognise(&command), Some((true, Some("/r".to_owned()), None)));
        }
    }

    #[test]
    fn other_commands_are_left_alone() {
        for command in [
            "node /o/capture.mjs --owner mac",
            "node /o/capture.mjs --quiet",
            "node /o/screen-capture.mjs --owner mac --quiet",
            "node /o/capture.mjs --owner mac --quiet && say done",
            "node /o/capture.mjs --owner $(hostname) --quiet",
            "/bin/other capture --hook",
            "python -I -c 'import other' /lib capture --hook",
            "echo hi && turn-record capture --hook",
            "turn-record capture --quiet",
            "'unbalanced",
        ] {
            assert_eq!(recognise(command), None, "{command}");
        }
    }
}
