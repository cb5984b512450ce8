"""Fills an app's environment with twin credentials and harmless values."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from app import providers
from app.proof.ports import Stack
from app.proof.twins import DATABASE_PROVIDER, Twins
from app.source import integration
from app.source.environment import Variable
from app.source.files import Source, words
from app.source.stripe_version import stripe_version
from app.source.survey import Survey
from app.twin.stories import Catalogue, Payments, Webhooks

# One value for every secret of the app's own, so that the driver can sign in as its operator.
OPERATOR_SECRET = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

_RUNTIME = re.compile(
    r"(PORT|HOST|HOSTNAME|HOME|PATH|PWD|TZ|LANG|USER|TMPDIR|CI|NODE_\w+|PYTHON\w+|npm_\w+|NEXT_RUNTIME|VERCEL\w*"
    r"|DJANGO_SETTINGS_MODULE|FLASK_(APP|ENV|DEBUG)|WEB_CONCURRENCY|\w+_PROXY|SSL_CERT\w+|SENTRY\w+|DEV|PROD|MODE"
    # What a host sets to say that the app runs there.
    r"|DYNO|RENDER|NETLIFY|K_SERVICE|FLY_APP_NAME|RAILWAY_ENVIRONMENT\w*|AWS_LAMBDA_\w+|AWS_EXECUTION_ENV)"
)
_CURRENCY = re.compile(r"""\bcurrency["']?\s*[:=]\s*["']([a-z]{3})["']""")
_FLAGS = {
    "skip",
    "disable",
    "disabled",
    "debug",
    "mock",
    "test",
    "dry",
    "enable",
    "enabled",
    "use",
    "allow",
    "bypass",
    "verbose",
    "dev",
    "fake",
    "env",
}
_NUMBERS = {
    "ms",
    "seconds",
    "minutes",
    "hours",
    "days",
    "ttl",
    "timeout",
    "limit",
    "max",
    "min",
    "count",
    "cents",
    "amount",
    "size",
    "interval",
    "rounds",
}
_ANY_WORD = "twinproof"
_LIFETIME = {"expires", "expire", "expiry", "expiration", "lifetime"}
_SWITCH = {"enable", "enabled"}
_SECRETS = {"secret", "key", "token", "password", "pass", "salt", "pepper"}
_SIGNING = {"webhook", "webhooks", "signing", "endpoint", "hook", "notification", "wh", "svix", "whsec"}
_OWN_URL = {
    "app",
    "base",
    "site",
    "public",
    "domain",
    "origin",
    "origins",
    "frontend",
    "backend",
    "client",
    "server",
    "web",
    "external",
    "auth",
    "nextauth",
    "better",
}
_OWN_URL |= {"success", "cancel", "return", "redirect", "callback", "party", "parties", "your", "cors"}
_ROLES: tuple[tuple[str, set[str]], ...] = (
    ("jwks_url", {"jwks"}),
    ("issuer", {"issuer", "iss", "frontend"}),
    ("publishable_key", {"publishable", "anon"}),
    ("jwt_key", {"pem"}),
    ("base_url", {"url", "base", "uri"}),
    ("messaging_service_id", {"messaging"}),
    ("service_id", {"verify"}),
    ("phone", {"phone", "number", "from"}),
    ("inbox", {"inbox"}),
    ("repo", {"repo", "repository"}),
    ("owner", {"owner", "org"}),
    ("account_id", {"account", "project", "sid"}),
)
ORIGIN = re.compile(r"https?://[\w.:-]+")
_VAPID = (
    "BGsX0fLhLEJH-Lzm5WOkQPJ3A32BLeszoPShOUXYmMKWT-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU",
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAE",
)
"""A key pair for web push: the generator of P-256, and the number one."""
_SERVERS = {"postgres": {"postgres", "neon"}, "mariadb": {"mysql", "mariadb"}, "mongodb": {"mongo", "mongodb", "atlas"}}
_POSTGRES_PARTS = {"host": "HOST", "port": "PORT", "user": "USER", "username": "USER", "password": "PASSWORD"}
_POSTGRES_PARTS |= {"pass": "PASSWORD", "name": "DB", "db": "DB", "database": "DB"}


class AppVariables:
    """One tree's environment. `variables` may come from an older tree, whose example values then win."""

    def __init__(
        self,
        survey: Survey,
        variables: Mapping[str, Variable],
        stack: Stack,
        world: Twins,
        given: Mapping[str, str],
        first: "AppVariables | None" = None,
    ) -> None:
        """No diff changes the provider's account, so its catalogue and its API version follow the `first` tree."""
        self._account: Source = first._account if first else survey.source
        self.sells_subscriptions = "subscription" in self._account.code.lower()
        self._survey, self._stack, self._world = survey, stack, world
        self._variables = variables
        self._used = list(survey.providers)
        if stack.runtime == "deno" and DATABASE_PROVIDER not in self._used:
            self._used.append(DATABASE_PROVIDER)
        self.prices = integration.prices_named(survey.source)
        self.guessed: dict[str, str] = {}
        """Variables that nothing describes, with the values that they were given."""
        self._adopt_written_secrets()
        if "clerk" in self._used and (
            issuer := re.search(r"https://[\w.-]+\.clerk\.accounts\.dev", survey.source.code)
        ):
            world.twin("clerk").configure(issuer=issuer[0])
        if "stripe" in self._used and (version := stripe_version(self._account)):
            world.twin("stripe").api_version = version
        if "stripe" in self._used and len(currencies := set(_CURRENCY.findall(self._account.code.lower()))) == 1:
            # Stripe bills a customer in one currency, so the prices that it holds are in the app's own.
            world.twin("stripe").configure(currency=currencies.pop())
        values = ((v, self._value(v)) for v in variables.values())
        self.env = {v.name: _as_read(v, value) for v, value in values if value is not None}
        if first:
            self._leave_spares_unset(first)
            self._keep_defaults(first)
        catalogue = world.twin("paddle").story(Catalogue) if "paddle" in self._used else None
        if catalogue and not self.sells_subscriptions:
            # Nothing in a Paddle transaction says whether its price recurs, so the twin can't tell.
            for price in self.prices:
                catalogue.add_price(recurring=False, price_id=price)
        if DATABASE_PROVIDER in self._used:
            # A new project signs with a key pair. An app that holds the shared secret belongs to an older one.
            code = survey.source.code
            shared = "HS256" in code or (re.search(r"(?i)jwt_?secret", code) and "ES256" not in code)
            world.twin(DATABASE_PROVIDER).configure(jwt_algorithm="HS256" if shared else "ES256")
            own = world.twin(DATABASE_PROVIDER).settings()
            roles = {
                "URL": "base_url",
                "ANON_KEY": "publishable_key",
                "SERVICE_ROLE_KEY": "api_key",
                "JWT_SECRET": "jwt_secret",
                "JWKS": "jwks",
            }
            self.env |= {f"SUPABASE_{name}": own[role] for name, role in roles.items()}
            if "@supabase/auth-helpers-nextjs" in code:
                # That library reads them itself.
                self.env |= {f"NEXT_PUBLIC_SUPABASE_{name}": own[roles[name]] for name in ("URL", "ANON_KEY")}
        self.env |= {name: self.expand(value) for name, value in given.items()}

    def expand(self, text: str) -> str:
        """Fill `${stripe.api_key}` and its like."""

        def fill(found: re.Match[str]) -> str:
            known = found[1] in providers.names()
            return self._world.twin(found[1]).settings().get(found[2], found[0]) if known else found[0]

        return re.sub(r"\$\{([a-z]+)\.(\w+)\}", fill, text)

    def secrets(self) -> set[str]:
        configured = (v.configured for v in self._variables.values() if v.configured not in (None, v.example))
        written = integration.signing_secrets(self._survey.source)
        return {value for value in configured if value} | {*written, OPERATOR_SECRET} | self._world.credentials()

    def _leave_spares_unset(self, first: "AppVariables") -> None:
        """A diff can't set a variable in production. One that it adds as an optional second secret starts unset."""
        kept = {value for name, value in self.env.items() if name in first.env and name in self._survey.source.code}
        for name in [name for name in self.env if name not in first.env and self._variables[name].is_optional]:
            if self.env[name] in kept & self._world.credentials():
                del self.env[name]

    def _keep_defaults(self, first: "AppVariables") -> None:
        """A guess for one tree alone would pass for a change."""
        for name in [name for name in self.guessed if name in first._variables and name not in first.env]:
            self.env[name] = first._variables[name].default or ""
            del self.guessed[name]

    def _adopt_written_secrets(self) -> None:
        """Sign with the app's own secret where the environment can't replace it."""
        signing = [v for v in self._variables.values() if _is_signing(set(words(v.name)))]
        overrides = re.search(r"override\s*[=:]\s*[tT]rue", self._survey.source.code)
        for variable in signing:
            if overrides and variable.configured and (owner := self._owner(variable.name) or self._signer()):
                self._world.twin(owner).webhook_secret = variable.configured
        written = integration.signing_secrets(self._survey.source)
        if written and not signing and (signer := self._signer()):
            self._world.twin(signer).webhook_secret = written[0]

    def _value(self, variable: Variable) -> str | None:
        if variable.name == "SENTRY_DSN" and self._stack.runtime == "python":
            return "${EMPTY}"  # Settings may insist that it is there.
        if _RUNTIME.fullmatch(variable.name):
            return None
        name = set(words(variable.name))
        if "arn" in name and not variable.example:
            return None  # It would send the app to a service of AWS's that has no stand-in.
        if name & _SWITCH and (topic := name - _SWITCH - {"next", "public", "feature"}) and topic <= self._sold():
            return "true"
        suggested = variable.configured or variable.example
        if suggested and name & {"id", "name", "bucket"} and re.fullmatch(r"(?i)your_\w+", suggested):
            suggested = suggested.lower().replace("_", "-")  # It often becomes part of a host's name.
        elif suggested and "email" in name and re.fullmatch(r"(?i)your[\w-]+", suggested) and not name & _SECRETS:
            suggested = None
        for rule in (_of_a_stand_in, self._service, self._price, self._credential, self._url):
            if (value := rule(variable, name)) is not None:
                return value
        if "key" in name and self._is_for_fernet(variable):
            return base64.urlsafe_b64encode(bytes.fromhex(OPERATOR_SECRET)).decode()
        if name & _SECRETS and not name & (_NUMBERS | _LIFETIME | {"path", "file", "header", "prefix", "algorithm"}):
            return OPERATOR_SECRET
        if variable.has_default and not variable.configured:
            return None
        guess = "" if suggested else _plausible(variable.name, name)
        if guess == _ANY_WORD and variable.may_be_absent and not name & {"id", "name", "bucket"}:
            return None  # A word in its place may fail the schema, or turn on what needs a real one.
        if guess:
            self.guessed[variable.name] = guess
        return suggested or self.guessed.get(variable.name, "")

    def _is_for_fernet(self, variable: Variable) -> bool:
        source, name = self._survey.source, words(variable.name)
        if "Fernet" not in source.names:
            return False
        beside = "".join(file.code.lower() for file in source.files if "Fernet(" in file.code)
        return bool({"fernet", "encryption"} & set(name)) or ("secret" in name and "_".join(name[-2:]) in beside)

    def _sold(self) -> set[str]:
        """The words of a switch that turns on what is being proved."""
        sells = any(self._world.twin(each).story(Payments) for each in self._used)
        return {*self._used, *(("billing", "payment", "payments", "subscriptions") if sells else ())}

    def _service(self, variable: Variable, name: set[str]) -> str | None:
        hint = variable.configured or variable.example or variable.default or ""
        if "redis" in self._stack.services and (hint.startswith("redis") or ("redis" in name and "url" in name)):
            return "${REDIS_URL}"
        if "redis" in name and name & {"host", "port", "password"}:
            return "127.0.0.1" if "host" in name else "6379" if "port" in name else ""
        is_database = name & {"database", "db", "postgres", "postgresql", "pg", "direct"} or variable.name[:2] == "PG"
        is_address = name & {"url", "uri", "dsn", "string"} or "://" in hint
        if is_address and (name & {"turso", "libsql"} or hint.startswith("libsql:")):
            return "${SQLITE_URL}"
        servers = [server for server in _SERVERS if server in self._stack.services]
        named = [s for s in servers if name & _SERVERS[s] or hint.startswith(tuple(_SERVERS[s]))]
        if not servers:
            return self._sqlite(variable) if is_database and name & {"url", "uri"} else None
        token = (named or servers)[0].upper()
        if named and "+" in hint.partition("://")[0] and "://" in hint and token != "MONGODB":
            location = "${X_USER}:${X_PASSWORD}@${X_HOST}:${X_PORT}/${X_DB}".replace("X_", f"{token}_")
            return f"{hint.partition('://')[0]}://{location}"
        if named and token == "POSTGRES" and re.search(r"@[^:/]+/", hint):
            # Code that takes the address apart by hand expects no port where its own example has none.
            return hint.partition("://")[0] + "://${X_USER}:${X_PASSWORD}@${X_HOST}/${X_DB}".replace("X_", "POSTGRES_")
        if not (is_database or named):
            return None
        if is_address or (token == "MONGODB" and name <= {"mongo", "mongodb", "db", "connection", "connect"}):
            return f"${{{token}_URL}}"
        part = _POSTGRES_PARTS.get(words(variable.name)[-1].removeprefix("pg"))
        return f"${{{token}_{part}}}" if part else None

    def _sqlite(self, variable: Variable) -> str:
        if variable.has_default:
            return ""
        local = (value for value in (variable.configured, variable.example) if value and "@" not in value)
        prisma = "PrismaClient" in self._survey.source.names or "libsql" in self._survey.source.code
        fallback = "sqlite:///app.db" if self._stack.runtime == "python" else "file:./app.db" if prisma else "app.db"
        return next(local, fallback)

    def _price(self, variable: Variable, name: set[str]) -> str | None:
        seller = next((p for p in self._used if self._world.twin(p).story(Payments)), None)
        hint = variable.configured or variable.example or variable.default or ""
        named = name & {"price", "product", "plan"} and ("id" in name or self._owner(variable.name) or "price" in name)
        if not seller or name & _NUMBERS or re.fullmatch(r"[\d.]+", hint):
            return None
        if not hint.startswith(("price_", "pri_")) and (
            not named or (variable.has_default and variable.default is None)
        ):
            return None
        digest = hashlib.sha256(variable.name.encode()).hexdigest()
        prefixes = ("pro_", "pri_") if seller == "paddle" else ("prod_", "price_")
        if "product" in name and "price" not in name:
            return prefixes[0] + digest[:26]
        self.prices.append(price := variable.default or prefixes[1] + digest[:26])
        return price

    def _credential(self, variable: Variable, name: set[str]) -> str | None:
        owner = self._owner(variable.name)
        if _is_signing(name) or self._is_used_to_verify(variable.name, owner):
            signer = owner or self._signer()
            return self._world.twin(signer).webhook_secret if signer else None
        owner = owner or self._by_generic_name(name)
        if not owner or name & {"webhook", "callback", "success", "cancel", "return", "sign", "redirect"}:
            return None
        own = self._world.twin(owner).settings()
        if {"jwt", "secret"} <= name:
            return own.get("jwt_secret")
        if name & {"jwt", "public", "verification"} and "key" in name and not name & {"publishable", "anon", "secret"}:
            return own.get("jwt_key") or own.get("publishable_key")
        if "repo" in own and name & {"repo", "repos", "repository", "repositories"} and not self._names_the_owner():
            return f"{own['owner']}/{own['repo']}"
        for role, marks in _ROLES:
            if name & marks and role in own and not (role == "account_id" and name & _SECRETS):
                return (variable.default if role == "base_url" and _is_public(variable.default) else None) or own[role]
        if name & {"environment", "env"} and not variable.has_default:
            return variable.example or "sandbox"
        return own["api_key"] if name & _SECRETS else None

    def _is_used_to_verify(self, variable: str, owner: str | None) -> bool:
        """Paddle calls a webhook's secret its "secret key", which is what Stripe calls an API key.

        Verifying with the API key is a fault, so the API key has to have a variable of its own.
        """
        own = {name: set(words(name)) for name in self._variables if owner and self._owner(name) == owner}
        api_keys = [name for name, spelled in own.items() if "api" in spelled and spelled & _SECRETS]
        if not api_keys or variable in api_keys or not own[variable] & _SECRETS or any(map(_is_signing, own.values())):
            return False
        return integration.verifies_with(self._survey.source, variable)

    @property
    def public_hosts(self) -> list[str]:
        """Any of them may be the app's own address in the world."""
        urls = (value for name, value in self.env.items() if name in self._variables and _is_public(value))
        return list(dict.fromkeys(urlsplit(url).netloc for url in urls))

    @property
    def origins(self) -> list[str]:
        """Those that its settings list."""
        lists = [f"{self.env.get(v.name)} {v.default}" for v in self._variables.values() if "origin" in v.name.lower()]
        return list(dict.fromkeys(ORIGIN.findall(" ".join(lists))))

    def prices_at(self, seller: str) -> list[str]:
        """An app may sell through two."""
        return [price for price in self.prices if price.startswith("pri_") == (seller == "paddle")]

    def _names_the_owner(self) -> bool:
        """Whether a repository's owner has a variable of its own."""
        return any(set(words(name)) & {"owner", "org", "organization"} for name in self._variables)

    def _by_generic_name(self, name: set[str]) -> str | None:
        for role, marks in (("jwks_url", {"jwks"}), ("issuer", {"issuer"}), ("phone", {"from", "number"})):
            if marks <= name:
                return next((p for p in self._used if role in self._world.twin(p).settings()), None)
        return None

    def _url(self, variable: Variable, name: set[str]) -> str | None:
        if not name & {"url", "uri", "origin", "origins", "domain", "endpoint", "party", "parties"}:
            return None
        hint = variable.example or variable.default or variable.configured or ""
        if hint and not hint.startswith("http"):
            return None
        rest = name - {"url", "uri", "next", "vite", "api"}
        if rest <= _OWN_URL | {"webhook", "status"} or (self._owner(variable.name) and rest & (_OWN_URL | _SIGNING)):
            first, comma, others = (hint or self._with_a_second_origin(variable, "")).partition(",")
            parts = urlsplit(first)
            return "${ORIGIN}" + parts.path.rstrip("/") + (f"?{parts.query}" if parts.query else "") + comma + others
        if not hint and (variable.has_default or (variable.may_be_absent and not name & {"url", "uri"})):
            return None  # Its default is computed, and may be no web address at all.
        host = variable.name.lower().replace("_", "-")
        made_up = f"https://{host}.example.com{urlsplit(hint).path}"
        return hint if _is_public(hint) else self._with_a_second_origin(variable, made_up)

    def _with_a_second_origin(self, variable: Variable, first: str) -> str:
        """Where the app splits it, since a list of one can't show that only the first counts."""
        is_split = re.search(rf"""\b{re.escape(variable.name)}\b.{{0,60}}\.split\(\s*["'],""", self._survey.source.code)
        return f"{first},https://second.example.com" if is_split else first

    def _owner(self, variable: str) -> str | None:
        name = {word.upper() for word in words(variable)}
        return next((p for p in self._used if name & set(providers.fingerprint(p).env_words)), None)

    def _signer(self) -> str | None:
        """The provider that a secret with no provider in its name most likely belongs to."""
        served = {self._owner(name) for name in self._variables if _is_signing(set(words(name)))}
        code = self._survey.source.code.lower().replace("_", "-")
        senders = [p for p in self._used if self._world.twin(p).story(Webhooks)]

        def evidence(name: str) -> tuple[bool, bool, int]:
            reads_header = any(header in code for header in providers.fingerprint(name).signature_headers)
            return name not in served, reads_header, len(self._survey.events(name))

        return max(senders, key=evidence, default=None)


def _as_read(variable: Variable, value: str) -> str:
    return json.dumps(value.split(",") if value else []) if variable.is_list and value[:1] != "[" else value


def _of_a_stand_in(variable: Variable, name: set[str]) -> str | None:
    if {"rest", "url"} <= name and name & {"upstash", "kv", "redis"}:
        return "https://redis.upstash.io"
    if "vapid" in name:
        return _VAPID["private" in name] if name & {"public", "private", "key"} else "mailto:shop@example.com"
    if "region" in name and name & {"aws", "s3"}:
        return "us-east-1"
    return "true" if variable.name == "AUTH_TRUST_HOST" else None


def _is_signing(name: set[str]) -> bool:
    return bool("whsec" in name or (name & _SIGNING and name & {"secret", "secrets", "key"})) and "jwt" not in name


def _is_public(url: str | None) -> bool:
    return bool(url and re.match(r"https://[\w-]+(\.[\w-]+)+(/|$)", url))


def _plausible(variable: str, name: set[str]) -> str:
    """A value for a variable that nothing else describes. Empty leaves it unset."""
    if name & _FLAGS or name & {"version", "level", "audience", "aud", "currency", "prefix", "proxy"}:
        return "usd" if "currency" in name else ""
    if name & {"host", "server"}:
        return "smtp.example.com" if name & {"smtp", "mail", "email"} else "localhost"
    if "port" in name:
        return "587" if name & {"smtp", "mail", "email"} else ""
    if name & _NUMBERS:
        return "1000" if name & {"ms", "cents", "amount"} else "10"
    if name & _LIFETIME:
        return "86400000"  # A day for jsonwebtoken, and a number for whatever wants one.
    if "algorithm" in name:
        return "HS256"
    if name & {"phone", "number"}:
        return "+14155550100"
    if name & {"email", "from", "sender", "to", "address", "user"}:
        return "shop@example.com"
    if name & {"dir", "folder"}:
        return "."
    return f"{variable.lower()}.data" if name & {"path", "file", "db"} else _ANY_WORD
