<?xml version="1.0" encoding="UTF-8"?>
<Settlement><Payment id="X-2001"><Date>2026-03-14</Date><Gross>5.00</Gross><Fee>0.15</Fee><Net>4.85</Net><Payee>Metro &lt;North&gt; Transit</Payee></Payment><Payment id="X-2003"><Date>2026-03-15</Date><Gross>-35.00</Gross><Fee>-1.02</Fee><Net>-33.98</Net><Payee>The "Book" Nook</Payee></Payment></Settlement>
