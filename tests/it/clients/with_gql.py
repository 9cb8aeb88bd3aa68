"""Uses the server at the given URL through gql, and prints what it saw."""

import asyncio
import json
import sys

from gql import Client, gql
from gql.transport.requests import RequestsHTTPTransport
from gql.transport.websockets import WebsocketsTransport
from graphql import GraphQLError

url, token = sys.argv[1:]
headers = {"Authorization": f"Bearer {token}"}
http = Client(transport=RequestsHTTPTransport(url, headers=headers), fetch_schema_from_transport=True)
size = http.execute(gql("{ log { size } }"))["log"]["size"]
try:
    http.execute(gql("{ nothing }"))
    checked_locally = False
except GraphQLError:
    checked_locally = True


async def follow(name, subprotocols):
    transport = WebsocketsTransport(url.replace("http", "ws", 1), init_payload=headers, subprotocols=subprotocols)
    positions = []
    write = gql(f'mutation {{ createToken(name: "{name}", role: READ) {{ position }} }}')
    async with Client(transport=transport, fetch_schema_from_transport=True) as session:
        async for answer in session.subscribe(gql("subscription { events(after: 0) { position data } }")):
            positions.append(answer["events"]["position"])
            if len(positions) == 2:
                return positions
            await session.execute(write)


offers = {"default": None, "current": [WebsocketsTransport.GRAPHQLWS_SUBPROTOCOL]}
positions = [asyncio.run(asyncio.wait_for(follow(*offer), 90)) for offer in offers.items()]
print(json.dumps({"size": size, "checked_locally": checked_locally, "positions": positions}))
