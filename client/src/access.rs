//! Tokens.

use graven_domain::access::Role;
use graven_values::{Code, Name, OrFail, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Client;
use crate::wire::{self, PAGE_INFO};

#[derive(Serialize, Deserialize)]
pub struct Token {
    pub name: Name,
    #[serde(deserialize_with = "wire::lower")]
    pub role: Role,
    pub created: Timestamp,
}

impl Client {
    /// Returns the secret.
    pub fn create_token(&self, name: &Name, role: Role) -> Result<String> {
        let mutation =
            "mutation($name: String!, $role: Role!) { createToken(name: $name, role: $role) { token } }";
        let mut data = self.graphql(mutation, json!({"name": name, "role": wire::upper(role)}))?;
        serde_json::from_value(data["createToken"]["token"].take())
            .or_fail(Code::Unavailable, "the server gave no token")
    }

    pub fn revoke_token(&self, name: &Name) -> Result<()> {
        self.tell("revokeToken", [("name", "String!", json!(name))])
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        let query = format!(
            "query($first: Int, $after: String) {{
                tokens(first: $first, after: $after) {{ nodes {{ name role created }} {PAGE_INFO} }} }}"
        );
        self.all(&query, json!({}), "/tokens")
    }
}
