"""A mock of the ONVIF calls that finding a substream needs. No real camera has been tried."""

import base64
import hashlib
import re
from http.server import BaseHTTPRequestHandler

from tests.support.rig import serve

_ENVELOPE = """<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"
xmlns:t="http://www.onvif.org/ver10/schema"
xmlns:d="http://www.onvif.org/ver10/device/wsdl" xmlns:m="http://www.onvif.org/ver10/media/wsdl">
<s:Body>{}</s:Body></s:Envelope>"""
_PROFILE = """<m:Profiles token="w{0}"><t:Name>w{0}</t:Name>
<t:VideoEncoderConfiguration token="e{0}"><t:Name>e</t:Name>
<t:UseCount>1</t:UseCount><t:Encoding>H264</t:Encoding><t:Resolution><t:Width>{0}</t:Width><t:Height>360</t:Height>
</t:Resolution></t:VideoEncoderConfiguration></m:Profiles>"""
_PROFILES = "".join(map(_PROFILE.format, (1920, 640, 320)))
_ANSWERS = {
    "GetSystemDateAndTime": """<d:GetSystemDateAndTimeResponse><d:SystemDateAndTime>
<t:DateTimeType>NTP</t:DateTimeType>
<t:DaylightSavings>false</t:DaylightSavings><t:UTCDateTime><t:Time><t:Hour>1</t:Hour><t:Minute>1</t:Minute>
<t:Second>1</t:Second></t:Time><t:Date><t:Year>2020</t:Year><t:Month>1</t:Month><t:Day>1</t:Day>
</t:Date></t:UTCDateTime>
</d:SystemDateAndTime></d:GetSystemDateAndTimeResponse>""",
    "GetServices": """<d:GetServicesResponse><d:Service>
<d:Namespace>http://www.onvif.org/ver10/media/wsdl</d:Namespace>
<d:XAddr>http://127.0.0.2:9/onvif/media</d:XAddr></d:Service></d:GetServicesResponse>""",
    "GetProfiles": f"<m:GetProfilesResponse>{_PROFILES}</m:GetProfilesResponse>",
    "GetStreamUri": """<m:GetStreamUriResponse><m:MediaUri>
<t:Uri>rtsp://127.0.0.2:{port}/{token}</t:Uri></m:MediaUri>
</m:GetStreamUriResponse>""",
}
_REFUSAL = """<s:Fault><s:Code><s:Value>s:Sender</s:Value></s:Code>
<s:Reason><s:Text>Sender not Authorized</s:Text></s:Reason></s:Fault>"""


def onvif_camera(rig, password, rtsp_port):
    """Return its host and port. Like one behind a router, it names itself by a wrong address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = self.rfile.read(int(self.headers["content-length"])).decode()
            given = dict(re.findall(r"<[\w-]+:(\w+)[^>]*>([^<]+)<", asked))
            signed = base64.b64decode(given.get("Nonce", "")) + (given.get("Created", "") + password).encode()
            call = next((name for name in _ANSWERS if name in asked), None)
            is_right = given.get("Password") == base64.b64encode(hashlib.sha1(signed).digest()).decode()
            is_answered = call and (is_right or call == "GetSystemDateAndTime")
            body = (
                _ANSWERS[call].format(port=rtsp_port, token=given.get("ProfileToken"))
                if is_answered
                else _REFUSAL
            )
            self.send_response(200 if is_answered else 400)
            self.send_header("content-type", "application/soap+xml")
            self.end_headers()
            self.wfile.write(_ENVELOPE.format(body).encode())

    server = serve(Handler)
    rig.callback(server.shutdown)
    return f"127.0.0.1:{server.server_port}"
