//! The service's definition, as systemd and launchd read it.

use plist::{Dictionary, Value};

pub const LAUNCHD_LABEL: &str = "ai.aweb.turn-record-capture";

/// What the service runs, and with which variables.
pub struct Service<'s> {
    pub command: &'s [String],
    pub variables: Vec<(&'static str, String)>,
}

impl Service<'_> {
    pub fn systemd_unit(&self) -> String {
        // systemd refuses these in a program's path, but not in a shell's arguments.
        let needs_shell =
            self.command[0].contains(|c: char| c.is_control() || "\"'\\$*?[".contains(c));
        let shell = ["/bin/sh", "-c", r#"exec "$0" "$@""#].into_iter().filter(|_| needs_shell);
        let words: Vec<_> = shell
            .chain(self.command.iter().map(String::as_str))
            .map(|word| quoted(&word.replace('$', "$$")))
            .collect();
        let variables: String = self
            .variables
            .iter()
            .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
            .collect();
        format!(
            "[Unit]\nDescription=Capture agents' conversations into the turn record\n\n\
             [Service]\nExecStart={}\n{variables}Restart=always\nRestartSec=60\nKillMode=mixed\n\n\
             [Install]\nWantedBy=default.target\n",
            words.join(" ")
        )
    }

    pub fn launchd_plist(&self, log: &str) -> Vec<u8> {
        let words = self.command.iter().cloned().map(Value::from).collect::<Vec<_>>();
        let variables: Dictionary = self.variables.iter().cloned().collect();
        let agent = Dictionary::from_iter([
            ("Label", Value::from(LAUNCHD_LABEL)),
            ("ProgramArguments", words.into()),
            ("EnvironmentVariables", variables.into()),
            ("RunAtLoad", true.into()),
            ("KeepAlive", true.into()),
            ("ThrottleInterval", 60.into()),
            ("StandardOutPath", log.into()),
            ("StandardErrorPath", log.into()),
        ]);
        let mut xml = Vec::new();
        Value::from(agent).to_writer_xml(&mut xml).expect("a Vec accepts every write");
        xml.push(b'\n');
        xml
    }
}

/// One word of a unit file, per systemd.syntax(7), with no specifier in it.
fn quoted(word: &str) -> String {
    let mut quoted = String::from('"');
    for c in word.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '%' => quoted.push_str("%%"),
            _ if c.is_ascii_control() => quoted.push_str(&format!("\\x{:02x}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
