"""Each stand-in, through the real SDK."""

# ruff: noqa: E501  (the sources of small apps are written out here)
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

import boto3
import pytest
from boto3.s3.transfer import TransferConfig
from pydantic import BaseModel

from app.proof.standins import buckets, oauth
from app.proof.standins.language_models import TEXT
from app.proof.twins import Twins
from app.twin.stories import Person
from app.twin.wire import Request
from tests.drive.support import explored
from tests.workers.support import answer, needs_servers


@pytest.fixture
def url():
    twins = Twins()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def serve(self):
            path, _, query = self.path.partition("?")
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            response = twins.http(Request(self.command, path, query, headers, body, "https://elsewhere.example"))
            self.send_response(response.status)
            for name, value in {**response.headers, "content-length": len(response.body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else response.body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Line(BaseModel):
    mood: Literal["glad", "sad"]
    score: int


class Poem(BaseModel):
    lines: list[Line]


ASKED = {"model": "m", "messages": [{"role": "user", "content": "A poem"}]}
POEM = Poem(lines=[Line(mood="glad", score=1)])


def test_openai(url):
    import openai

    client = openai.OpenAI(base_url=f"{url}/v1", api_key="k", max_retries=0)
    chat = client.chat.completions

    assert chat.create(**ASKED).choices[0].message.content == TEXT
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chat.create(**ASKED, stream=True)) == TEXT
    assert chat.parse(**ASKED, response_format=Poem).choices[0].message.parsed == POEM
    called = chat.parse(**ASKED, tools=[openai.pydantic_function_tool(Poem)], tool_choice="required")
    assert called.choices[0].message.tool_calls[0].function.parsed_arguments == POEM
    in_prose = [{"role": "user", "content": 'Answer in JSON: {"price": 12, "tags": ["a"]}'}]
    assert chat.create(model="m", messages=in_prose).choices[0].message.content == '{"price":1,"tags":[]}'
    assert client.responses.parse(model="m", input="A poem", text_format=Poem).output_parsed == POEM
    with client.responses.stream(model="m", input="A poem") as stream:
        assert stream.get_final_response().output_text == TEXT
    assert [len(each.embedding) for each in client.embeddings.create(model="m", input=["a", "b"]).data] == [1536] * 2
    assert not client.moderations.create(input="a").results[0].flagged
    with pytest.raises(openai.BadRequestError):
        client.embeddings.create(model="m", input=[])


def test_anthropic(url):
    import anthropic

    messages = anthropic.Anthropic(base_url=url, api_key="k", max_retries=0).messages
    tool = {"tools": [{"name": "write", "input_schema": Poem.model_json_schema()}], "tool_choice": {"type": "any"}}

    assert messages.create(**ASKED, max_tokens=9).content[0].text == TEXT
    with messages.stream(**ASKED, max_tokens=9) as stream:
        assert stream.get_final_text() == TEXT
    with messages.stream(**ASKED, max_tokens=9, **tool) as stream:
        assert Poem(**stream.get_final_message().content[0].input) == POEM


def test_gemini(url):
    from google import genai

    with genai.Client(api_key="k", http_options={"base_url": url}) as client:
        asked, as_a_poem = {"model": "m", "contents": "A poem"}, {"response_mime_type": "application/json"}

        assert client.models.generate_content(**asked).text == TEXT
        assert "".join(chunk.text for chunk in client.models.generate_content_stream(**asked)) == TEXT
        assert client.models.generate_content(**asked, config={**as_a_poem, "response_schema": Poem}).parsed == POEM


def test_s3_holds_what_it_is_given_up_to_its_limit(url, monkeypatch):
    s3 = boto3.client("s3", "us-east-1", endpoint_url=url, aws_access_key_id="a", aws_secret_access_key="b")

    s3.put_object(Bucket="b", Key="a & é.txt", Body=b"one", ContentType="text/plain")
    s3.copy_object(Bucket="b", Key="copy", CopySource="b/a & é.txt")
    s3.upload_fileobj(io.BytesIO(b"parts"), "b", "large", Config=TransferConfig(multipart_threshold=1))
    s3.delete_objects(Bucket="b", Delete={"Objects": [{"Key": "a & é.txt"}]})

    assert [(each["Key"], each["Size"]) for each in s3.list_objects_v2(Bucket="b")["Contents"]] == [
        ("copy", 3),
        ("large", 5),
    ]
    assert s3.head_object(Bucket="b", Key="copy")["ContentType"] == "text/plain"
    monkeypatch.setattr(buckets, "MAX_HELD_BYTES", 8)
    s3.put_object(Bucket="b", Key="last", Body=b"two")
    assert s3.get_object(Bucket="b", Key="large")["Body"].read() == b"parts"
    with pytest.raises(s3.exceptions.NoSuchKey):
        s3.get_object(Bucket="b", Key="copy")


@needs_servers
@pytest.mark.slow
def test_upstash_s3_and_supabase_storage_from_an_app_that_names_no_variable_for_them(cache, tmp_path):
    packages = {
        "@upstash/redis": "^1",
        "@upstash/ratelimit": "^2",
        "@supabase/storage-js": "^2",
        "@aws-sdk/client-s3": "^3",
    }
    server = """
        import { createServer } from "node:http";
        import { Readable } from "node:stream";
        import { S3 } from "@aws-sdk/client-s3";
        import { StorageClient } from "@supabase/storage-js";
        import { Ratelimit } from "@upstash/ratelimit";
        import { Redis } from "@upstash/redis";
        const redis = Redis.fromEnv();
        const limit = new Ratelimit({ redis, limiter: Ratelimit.slidingWindow(1, "1 d"), ephemeralCache: false });
        const bucket = new StorageClient("https://abc.supabase.co/storage/v1", { apikey: "anon" }).from("pictures");
        createServer(async (_, response) => {
          await new S3().putObject({ Bucket: "shop", Key: "a", Body: Readable.from([Buffer.from("held")]), ContentLength: 4 });
          await bucket.upload("a/b.txt", new Blob(["kept"]));
          response.end(JSON.stringify([
            await redis.set("seen", { é: 1 }, { nx: true, ex: 60 }), await redis.get("seen"), await redis.multi().incr("n").incr("n").exec(),
            (await limit.limit("a")).success, (await limit.limit("a")).success,
            await (await new S3().getObject({ Bucket: "shop", Key: "a" })).Body.transformToString(),
            await (await bucket.download("a/b.txt")).data.text(), (await bucket.list("a")).data[0].name,
          ]));
        }).listen(process.env.PORT);
    """
    with explored(
        tmp_path, cache, {"package.json": {"type": "module", "dependencies": packages}, "server.js": server}
    ) as app:
        running = app.tree.app

        assert answer(running, "/") == ["OK", {"é": 1}, [1, 2], True, False, "held", "kept", "b.txt"]
        assert running.snapshot().redis["seen"] == {"é": 1}
        running.advance_clock(61)
        assert "seen" not in running.snapshot().redis


def test_consent_with_no_redirect_uri_leads_to_the_apps_callback_for_that_provider():
    url, person = "https://github.com/login/oauth/authorize?client_id=1&state=s", Person("Ada", "ada@example.com", "")
    back = oauth.consent(url, person, ["/auth/google/callback", "/auth/github/callback"])
    assert back.startswith("/auth/github/callback?code=") and back.endswith("state=s")
    assert oauth.consent(url, person) is None
