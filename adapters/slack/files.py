"""Files in and out."""

import json
import re

import aiohttp
import structlog
from yarl import URL

from adapters.base import PlatformError, Unavailable
from adapters.downloads import read_within
from adapters.inbound import Attachment, Place
from adapters.markdown import shorten
from adapters.outbound import Note, Upload
from adapters.slack import Json
from adapters.slack.blocks import note_block
from adapters.slack.markup import literal
from adapters.slack.web import FILE_TIMEOUT, NETWORK_ERRORS, Refused, Web, unreachable

log = structlog.get_logger()

MAX_REDIRECTS = 5
_ELSEWHERE = "it is kept outside Slack; attach the file itself"
_NO_SCOPE = "Slack gave its sign-in page instead. The app probably lacks the files:read scope"
_SIGN_IN_TITLE = re.compile(rb"<title>(?:[^<]{0,80}\| )?Slack</title>")
_PROBLEMS = {
    "external": _ELSEWHERE,
    "tombstone": "it has been deleted",
    "hidden_by_limit": "the workspace's plan hides it",
    "list": "it is a Slack list; export it as CSV and attach that",
}


class Files:
    def __init__(self, web: Web) -> None:
        self._web = web

    async def describe(self, file: Json) -> Attachment:
        if file.get("file_access") == "check_file_info":
            try:
                file = (await self._web.call("files.info", file=file["id"])).get("file") or file
            except Refused as refusal:
                return Attachment(file.get("name") or "a file", "", problem=str(refusal))
        name = file.get("name") or file.get("title") or "a file"
        if file.get("filetype") in ("quip", "canvas"):
            name += ".html"
        url = file.get("url_private_download") or file.get("url_private") or ""
        problem = _ELSEWHERE if file.get("is_external") else _PROBLEMS.get(file.get("mode", ""), "")
        return Attachment(
            name, url, file.get("size") or 0, problem or ("" if url else "Slack does not let me open it")
        )

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Redirects are followed here, so that the token goes to Slack's hosts alone."""
        web, url = self._web, URL(attachment.ref)
        if not web.is_slack(url):
            raise PlatformError(_ELSEWHERE)
        try:
            for _ in range(MAX_REDIRECTS):
                headers = {"Authorization": f"Bearer {web.client.token}"} if web.is_slack(url) else {}
                async with web.session.get(
                    url, headers=headers, allow_redirects=False, proxy=web.client.proxy, timeout=FILE_TIMEOUT
                ) as response:
                    if response.status // 100 != 3 or "Location" not in response.headers:
                        return await _read(response, attachment.name, limit)
                    url = url.join(URL(response.headers["Location"]))
                if url.scheme not in ("https", web.api_url.scheme):
                    raise PlatformError("Slack pointed to an address that is not encrypted")
        except NETWORK_ERRORS as error:
            raise unreachable("the download", error) from error
        raise PlatformError("Slack redirected the download too many times")

    async def upload(self, place: Place, upload: Upload, key: str) -> str:
        """Share a file as a message of its own, and give the file's id.

        Raises Unavailable only if the file may have been shared.
        """
        try:
            id = await self._store(upload)
        except Unavailable as error:
            log.warning("an upload will be tried again", cause=str(error))
            try:
                id = await self._store(upload)
            except Unavailable as again:
                raise PlatformError(str(again)) from again
        share: Json = {"channel_id": place.channel, "thread_ts": place.thread or None}
        files = [{"id": id, "title": literal(upload.name)}]
        # A file's message takes no metadata, so its caption carries the key.
        caption = note_block(Note(shorten(upload.alt or upload.name, 150))) | {"block_id": key}
        try:
            await self._web.call(
                "files.completeUploadExternal", files=files, blocks=json.dumps([caption]), **share
            )
        except Refused as refusal:
            if not refusal.code.startswith("invalid_"):
                raise
            await self._web.call("files.completeUploadExternal", files=files, **share)
        return id

    async def _store(self, upload: Upload) -> str:
        web = self._web
        alt = literal(shorten(upload.alt, 900)) if upload.type.startswith("image/") else ""
        ticket = await web.call(
            "files.getUploadURLExternal", filename=upload.name, length=len(upload.data), alt_txt=alt or None
        )
        try:
            async with web.session.post(
                ticket["upload_url"], data=upload.data, proxy=web.client.proxy, timeout=FILE_TIMEOUT
            ) as response:
                if not response.ok:
                    raise Unavailable(f"Slack did not take the bytes (HTTP {response.status}).")
        except NETWORK_ERRORS as error:
            raise unreachable("the upload", error) from error
        return str(ticket["file_id"])


async def _read(response: aiohttp.ClientResponse, name: str, limit: int) -> bytes:
    if response.status in (401, 403):
        raise PlatformError("Slack refused the download. The app probably lacks the files:read scope")
    if not response.ok:
        passing = response.status >= 500 or response.status == 429
        raise (Unavailable if passing else PlatformError)(f"Slack answered HTTP {response.status}")
    data = await read_within(response, limit)
    if _is_sign_in_page(response, name, data):
        raise PlatformError(_NO_SCOPE)
    return data


def _is_sign_in_page(response: aiohttp.ClientResponse, name: str, data: bytes) -> bool:
    if "redir" in response.url.query:
        return True
    if "attachment" in response.headers.get("Content-Disposition", ""):
        return False
    if name.lower().endswith((".html", ".htm")):
        return response.content_type == "text/html" and _SIGN_IN_TITLE.search(data) is not None
    return response.content_type == "text/html" or data[:200].lstrip().lower().startswith(
        (b"<!doctype html", b"<html")
    )
