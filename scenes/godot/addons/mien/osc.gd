extends RefCounted
## OSC 1.0 as Mien writes it: messages with the tags i, f and s, alone or in flat bundles.

const _BUNDLE_HEAD := 16

var _bytes: PackedByteArray
var _reader := StreamPeerBuffer.new()


func _init() -> void:
	_reader.big_endian = true


## Each sound message in a datagram, as [address, tags, values]. The rest are left out.
func parse(datagram: PackedByteArray) -> Array[Array]:
	_bytes = datagram
	_reader.data_array = datagram
	var messages: Array[Array] = []
	if datagram.size() < _BUNDLE_HEAD or _string(_BUNDLE_HEAD) != "#bundle":
		_message(0, datagram.size(), messages)
		return messages
	var start := _BUNDLE_HEAD + 4
	while start < datagram.size():
		_reader.seek(start - 4)
		var end := start + _reader.get_u32()
		if end > datagram.size():
			break
		_message(start, end, messages)
		start = end + 4
	return messages


func _message(start: int, end: int, messages: Array[Array]) -> void:
	_reader.seek(start)
	var address: Variant = _string(end)
	var tags: Variant = _string(end)
	if address == null or tags == null or not tags.begins_with(","):
		return
	var values := []
	for tag: String in tags.substr(1):
		var value: Variant = _string(end) if tag == "s" else _number(tag, end)
		if value == null:
			return
		values.append(value)
	messages.append([address, tags.substr(1), values])


func _number(tag: String, end: int) -> Variant:
	if _reader.get_position() + 4 > end:
		return null
	if tag == "i":
		return _reader.get_32()
	var value := _reader.get_float()
	if tag == "f" and is_finite(value):
		return value
	return null


func _string(end: int) -> Variant:
	var start := _reader.get_position()
	var stop := _bytes.find(0, start)
	var next := start + ((stop - start) & ~3) + 4
	if stop < 0 or next > end:
		return null
	_reader.seek(next)
	return _bytes.slice(start, stop).get_string_from_utf8()
