//! `turnrecord._native`. It converts values and errors; the package around it adds names and types.

#![allow(unsafe_code, reason = "strings are borrowed from CPython, in `lending`")]

mod awid;
mod awid_json;
mod convert;
mod lending;
mod record;
mod signed;
mod trust;

use pyo3::prelude::*;

// `lending` borrows strings from containers, which is sound only while no other thread can change
// them. A free-threaded Python turns the GIL on for a module that says so.
#[pymodule(gil_used = true)]
mod _native {

    use pyo3::prelude::*;
    use pyo3::sync::PyOnceLock;
    use pyo3::types::{PyBytes, PyDict, PyString, PyType};
    use turnrecord_core::json::text_of;
    use turnrecord_core::keys::DidKey;
    use turnrecord_core::messages::c2c::Message;
    use turnrecord_core::messages::verify::Verification;
    use turnrecord_core::messages::{aweb, awid, awlog, c2c, verify};
    use turnrecord_core::trust::Policy;
    use turnrecord_core::{Code, Json, Result, Turn, TurnId, canonical, keys, turn};

    #[pymodule_export]
    use crate::awid::{
        awid_canonical_json, awid_decode_public_key, awid_did_from_public_key,
        awid_encode_public_key, awid_public_key_from_did, awid_sign, awid_stable_id,
        awid_validate_stable_id, awid_verify, awid_verify_with_public_key,
    };
    use crate::convert::{
        self, Object, Outcome, bytes, document, guard, json_text, optional_text, report, text,
        text_or_bytes, to_python, with_document, with_value,
    };
    use crate::lending::lend;
    #[pymodule_export]
    use crate::record::{Record, Turns, verification_statuses, verify_turns};
    #[pymodule_export]
    use crate::signed::{
        check_canonical, envelope_signed_bytes, object_signed_bytes, verify_envelope, verify_object,
    };

    #[pymodule_export]
    use crate::trust::{
        policy_next_step, policy_weigh, seals_chain, seals_make, seals_verify, verify_bundle,
    };

    #[pymodule_export]
    const VERSION: &str = turnrecord_core::VERSION;

    /// Runs `work` on the document `object`, and gives its result as Python values.
    fn transform<'py>(
        object: &Object<'py>,
        work: impl FnOnce(Json<'_>) -> Result<Json<'static>> + Send,
    ) -> Outcome<Object<'py>> {
        guard(|| Ok(to_python(object.py(), &with_document(object, work)?)?))
    }

    /// A copy of `turn` with its id and `key`'s signature. A `Projection` keeps its objects.
    fn finish<'py>(turn: &Object<'py>, key: Option<&keys::SigningKey>) -> Outcome<Object<'py>> {
        static PROJECTION: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let finished =
            transform(turn, |json| Ok(Turn::finish(json, key)?.into_owned().into_json()))?;
        let class = PROJECTION.import(turn.py(), "turnrecord._types", "Projection")?;
        if !turn.is_instance(class)? {
            return Ok(finished);
        }
        let projection = class.call1((finished,))?;
        projection.setattr("objects", turn.getattr("objects")?)?;
        Ok(projection)
    }

    /// The canonical JSON of `value`, which holds only dicts, lists, strings, integers, booleans and None.
    #[pyfunction]
    fn canonical_json<'py>(value: &Object<'py>) -> Outcome<Bound<'py, PyBytes>> {
        guard(|| Ok(PyBytes::new(value.py(), &lend(value, |value| canonical::to_vec(value))?)))
    }

    /// The canonical JSON of `turn` without its `id` and `sig`.
    #[pyfunction]
    fn core_bytes<'py>(turn: &Object<'py>) -> Outcome<Bound<'py, PyBytes>> {
        guard(|| Ok(PyBytes::new(turn.py(), &with_document(turn, |json| turn::core_bytes(&json))?)))
    }

    /// The id that the content of `turn` gives it.
    #[pyfunction]
    fn turn_id<'py>(turn: &Object<'py>) -> Outcome<Bound<'py, PyString>> {
        guard(|| {
            let id = if turn.is_exact_instance_of::<PyDict>() || turn.is_instance_of::<PyDict>() {
                lend(turn, |turn| turn::turn_id(turn))?
            } else {
                turn::turn_id_of_text(text_of(&json_text(turn)?)?)?
            };
            Ok(PyString::new(turn.py(), id.spelt(&mut [0; TurnId::LENGTH])))
        })
    }

    /// All that `turn` says, with a newline between its parts: a message's subject and text, or
    /// what a line of a transcript holds of prompts, replies and tools. It may be empty.
    #[pyfunction]
    fn turn_text(turn: &Object<'_>) -> Outcome<String> {
        guard(|| Ok(with_document(turn, |json| Ok(turnrecord::turn_text(&json)))?))
    }

    /// A copy of `turn` with its id.
    #[pyfunction]
    fn finish_turn<'py>(turn: &Object<'py>) -> Outcome<Object<'py>> {
        finish(turn, None)
    }

    #[pyfunction]
    fn verify_turn(turn: &Object<'_>, objects: Vec<Object<'_>>) -> Outcome<String> {
        guard(|| {
            let objects = objects.iter().map(bytes).collect::<Result<Vec<_>>>()?;
            let objects: Vec<&[u8]> = objects.iter().map(AsRef::as_ref).collect();
            let verified = with_document(turn, |json| {
                Ok(match objects[..] {
                    [] => verify::verify_turn(&json),
                    _ => verify::verify_turn_with_objects(&json, &objects),
                })
            });
            Ok(report(Ok(verified.unwrap_or_else(Verification::unreadable)))?)
        })
    }

    /// "verified", "failed", or "unverified" where there is no signature or no did:key.
    #[pyfunction]
    fn verify_signature(
        did: Option<&Object<'_>>,
        payload: &Object<'_>,
        signature: Option<&Object<'_>>,
    ) -> Outcome<&'static str> {
        guard(|| {
            let (did, signature) = (
                optional_text(did)?.unwrap_or_default(),
                optional_text(signature)?.unwrap_or_default(),
            );
            Ok(keys::verify_signature(did, &bytes(payload)?, signature).name())
        })
    }

    /// The did:key of a 32-byte public key.
    #[pyfunction]
    fn did_from_public_key(public_key: &Object<'_>) -> Outcome<String> {
        guard(|| Ok(DidKey::from_public_key(&bytes(public_key)?)?.to_string()))
    }

    /// The 32-byte public key in a did:key.
    #[pyfunction]
    fn public_key_from_did<'py>(did: &Object<'py>) -> Outcome<Bound<'py, PyBytes>> {
        guard(|| Ok(PyBytes::new(did.py(), text(did)?.parse::<DidKey>()?.public_key())))
    }

    /// The did:aw of a did:key.
    #[pyfunction]
    fn stable_id_from_did_key(did: &Object<'_>) -> Outcome<String> {
        guard(|| Ok(text(did)?.parse::<DidKey>()?.stable_id()))
    }

    /// An Ed25519 key, made from a 32-byte seed.
    #[pyclass(frozen, module = "turnrecord")]
    struct SigningKey(keys::SigningKey);

    #[pymethods]
    impl SigningKey {
        #[new]
        fn new(seed: &Object<'_>) -> Outcome<Self> {
            guard(|| Ok(Self(keys::SigningKey::from_seed(&bytes(seed)?)?)))
        }

        /// A new key, from the operating system's randomness.
        #[staticmethod]
        fn generate() -> Outcome<Self> {
            guard(|| Ok(Self(turnrecord_store::generate_key()?)))
        }

        #[getter]
        fn seed<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
            PyBytes::new(py, &self.0.seed())
        }

        #[getter]
        fn public_key<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
            PyBytes::new(py, self.0.did_key().public_key())
        }

        #[getter]
        fn did(&self) -> &str {
            self.0.did()
        }

        #[getter]
        fn stable_id(&self) -> String {
            self.0.did_key().stable_id()
        }

        /// The signature of `payload`, in unpadded base64.
        fn sign(&self, payload: &Object<'_>) -> Outcome<String> {
            guard(|| Ok(self.0.sign(&bytes(payload)?)))
        }

        /// A copy of `turn` with its id and an envelope signature.
        fn sign_turn<'py>(&self, turn: &Object<'py>) -> Outcome<Object<'py>> {
            finish(turn, Some(&self.0))
        }

        fn __repr__(&self) -> String {
            format!("<SigningKey {}>", self.0.did())
        }
    }

    #[pyfunction]
    fn sign_object(document: &Object<'_>, key: &Object<'_>) -> Outcome<String> {
        guard(|| {
            let key =
                key.cast::<SigningKey>().map_err(|_| convert::expected("a SigningKey", key))?;
            Ok(awid::document::sign_object(&crate::signed::json_text(document)?, &key.get().0)?)
        })
    }

    #[pyfunction]
    fn signed_fields() -> Vec<&'static str> {
        aweb::SIGNED_FIELDS.to_vec()
    }

    #[pyfunction]
    fn aweb_project<'py>(
        row: &Object<'py>,
        kind: Option<&Object<'_>>,
    ) -> Outcome<(Object<'py>, Vec<String>)> {
        guard(|| {
            let projection = aweb::project(
                &convert::row(row)?,
                optional_text(kind)?.map(str::parse).transpose()?,
            )?;
            Ok((to_python(row.py(), projection.turn.json())?, projection.objects))
        })
    }

    #[pyfunction]
    fn aweb_unproject<'py>(
        turn: &Object<'py>,
        envelope: Option<&Object<'_>>,
    ) -> Outcome<Object<'py>> {
        let envelope = envelope.map(bytes).transpose()?;
        transform(turn, |json| aweb::unproject(&json, envelope.as_deref()))
    }

    /// "verified", "verified_legacy", "unverified" or "failed", as the aweb server gives it.
    #[pyfunction]
    fn verification_status(row: &Object<'_>) -> Outcome<&'static str> {
        guard(|| Ok(aweb::row_verdict(&convert::row(row)?).status.name()))
    }

    /// The bytes that a sender signs: the canonical JSON of the signed fields among `fields`.
    #[pyfunction]
    fn canonical_payload<'py>(fields: &Object<'py>) -> Outcome<Bound<'py, PyBytes>> {
        guard(|| {
            let signed = convert::pick(fields, aweb::is_signed_field, |value| Ok(value))?;
            Ok(PyBytes::new(fields.py(), &aweb::canonical_payload(&signed)?))
        })
    }

    /// The turn for an entry of the comm log of `account`.
    #[pyfunction]
    fn project_comm_log<'py>(entry: &Object<'py>, account: &Object<'_>) -> Outcome<Object<'py>> {
        let account = text(account)?;
        transform(entry, |json| awlog::project_comm(&json, account).map(Turn::into_json))
    }

    /// The comm log entry that `turn` came from.
    #[pyfunction]
    fn unproject_comm_log<'py>(turn: &Object<'py>) -> Outcome<Object<'py>> {
        transform(turn, |json| awlog::unproject_comm(&json))
    }

    /// The turn for an entry of a workspace's interaction log.
    #[pyfunction]
    #[pyo3(signature = (entry, account, workspace = None))]
    fn project_interaction_log<'py>(
        entry: &Object<'py>,
        account: &Object<'_>,
        workspace: Option<&Object<'_>>,
    ) -> Outcome<Object<'py>> {
        let (account, workspace) = (text(account)?, optional_text(workspace)?);
        transform(entry, |json| {
            awlog::project_interaction(&json, account, workspace).map(Turn::into_json)
        })
    }

    /// The interaction log entry that `turn` came from.
    #[pyfunction]
    fn unproject_interaction_log<'py>(turn: &Object<'py>) -> Outcome<Object<'py>> {
        transform(turn, |json| awlog::unproject_interaction(&json))
    }

    /// The v1 fields of a valid c2c message.
    #[pyfunction]
    fn c2c_parse<'py>(message: &Object<'py>) -> Outcome<Object<'py>> {
        transform(message, |json| Ok(Message::validate(&json)?.json().clone()))
    }

    /// A message as c2c writes it, followed by those keys of `legacy` that it lacks.
    #[pyfunction]
    #[pyo3(signature = (message, legacy = None))]
    fn c2c_serialize(message: &Object<'_>, legacy: Option<&Object<'_>>) -> Outcome<String> {
        guard(|| {
            Ok(Message::validate(&document(message)?)?
                .to_text(legacy.map(document).transpose()?.as_ref())?)
        })
    }

    #[pyfunction]
    fn c2c_read(text: &Object<'_>) -> Outcome<String> {
        guard(|| Ok(report(Ok(c2c::read(&text_or_bytes(text)?)))?))
    }

    /// The turn for a c2c message.
    #[pyfunction]
    fn c2c_project<'py>(message: &Object<'py>) -> Outcome<Object<'py>> {
        transform(message, |json| c2c::project(&Message::validate(&json)?).map(Turn::into_json))
    }

    /// The c2c message that `turn` came from.
    #[pyfunction]
    fn c2c_unproject<'py>(turn: &Object<'py>) -> Outcome<Object<'py>> {
        transform(turn, |json| Ok(c2c::unproject(&json)?.json().clone()))
    }

    #[pyfunction]
    fn merge_decide(local: &Object<'_>, foreign: &Object<'_>) -> Outcome<String> {
        guard(|| {
            let local = with_value(local, |json| Ok(json.into_owned()))?;
            Ok(with_value(foreign, |foreign| {
                report(turnrecord_core::plan::sync::decide_turns(&local, &foreign))
            })?)
        })
    }

    #[pyfunction]
    fn merge_effective(streams: &Object<'_>, record_owner: Option<&Object<'_>>) -> Outcome<String> {
        guard(|| {
            let policy = Policy::of_record_owner(optional_text(record_owner)?);
            Ok(with_document(streams, |streams| {
                report(turnrecord_core::trust::effective(&streams, policy))
            })?)
        })
    }

    #[pyfunction]
    fn error_family(code: &str) -> &'static str {
        Code::family_of(code)
    }

    /// Panics, to prove that a panic arrives as an ordinary error.
    #[pyfunction]
    fn test_panic() -> Outcome<()> {
        guard(|| panic!("a panic that was asked for"))
    }
}
