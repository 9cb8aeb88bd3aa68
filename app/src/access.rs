//! Tokens: making them, revoking them, and learning from one who is asking.

use graven_domain::Position;
use graven_domain::access::{Role, Token, TokenCommand};
use graven_projections::access::TokenView;
use graven_projections::{Page, Slice};
use graven_values::{Code, Error, Hash, Name, OrFail, Result};

use crate::{App, Session, WriteOptions, Written};

#[derive(Clone, Debug)]
pub struct Principal {
    /// The name that events record.
    pub actor: String,
    pub role: Role,
}

impl Principal {
    /// Whoever can open the home folder can do anything with it.
    pub fn local(user: &str) -> Self {
        Self { actor: format!("user:{user}"), role: Role::Admin }
    }

    pub(crate) fn upkeep() -> Self {
        Self { actor: "graven".to_owned(), role: Role::Admin }
    }
}

/// A token's text. It has no `Debug` or `Display`, so that it cannot slip into a trace.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn generate() -> Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).or_fail(Code::Internal, "cannot draw a token")?;
        Ok(Self(format!("graven_{}", hex::encode(bytes))))
    }

    pub fn presented(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn digest(&self) -> Hash {
        Hash::of(self.0.as_bytes())
    }

    pub fn reveal(self) -> String {
        self.0
    }
}

impl App {
    pub fn authenticate(&self, secret: &Secret) -> Result<Principal> {
        let token = self.views.read(self.log.size()?, |db| db.token(secret.digest()))?.ok_or_else(|| {
            Error::new(Code::Unauthenticated, "the token is unknown or was revoked")
                .hint("set GRAVEN_TOKEN to one made with `graven token create`")
        })?;
        Ok(Principal { actor: format!("token:{}", token.name), role: token.role })
    }
}

impl Session {
    /// Refuses a caller that no use case of this kind would serve, so that none has to be started.
    pub fn require_entry(&self, writes: bool, in_market: bool) -> Result<()> {
        match self.principal.role {
            Role::Market if in_market => Ok(()),
            _ => self.require(if writes { Role::Write } else { Role::Read }).map_err(|error| Error {
                message: error.message.replacen("needs", "needs at least", 1),
                hint: error.hint.map(|hint| format!("{hint}; managing the server takes the admin role")),
                ..error
            }),
        }
    }

    /// Takes no idempotency key: the secret is not kept, so it could not be given out again.
    pub fn create_token(&self, name: Name, role: Role) -> Result<Written<Secret>> {
        self.require(Role::Admin)?;
        let secret = Secret::generate()?;
        let create = TokenCommand::Create { name: name.clone(), role, digest: secret.digest() };
        let appended =
            self.append(&WriteOptions::default(), move |tx| tx.execute::<Token>(&name, create).map(drop))?;
        Ok(Written { position: appended.position, value: secret })
    }

    pub fn revoke_token(&self, name: Name, options: WriteOptions) -> Result<Position> {
        self.require(Role::Admin)?;
        let revoke = TokenCommand::Revoke { name: name.clone() };
        Ok(self.append(&options, move |tx| tx.execute::<Token>(&name, revoke).map(drop))?.position)
    }

    pub fn tokens(&self, slice: Slice) -> Result<Page<TokenView>> {
        self.require(Role::Admin)?;
        self.read(|db| db.tokens(slice))
    }
}
