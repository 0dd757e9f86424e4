using System;
using System.Collections.Generic;
using System.Text;

namespace Mien
{
    /// <summary>A message whose values are an int, a float or a string for each tag.</summary>
    struct Message
    {
        public string Address, Tags;
        public object[] Values;

        public int Int(int index) => (int)Values[index];
        public float Float(int index) => (float)Values[index];
        public string Text(int index) => (string)Values[index];
    }

    /// <summary>OSC 1.0 as Mien writes it: the tags i, f and s, alone or in flat bundles.</summary>
    static class Osc
    {
        const int BundleHead = 16;

        /// <summary>Each sound message in a datagram. The rest are left out.</summary>
        public static List<Message> Parse(byte[] bytes)
        {
            var messages = new List<Message>();
            int at = 0;
            if (Text(bytes, ref at, bytes.Length) != "#bundle")
            {
                Add(bytes, 0, bytes.Length, messages);
                return messages;
            }
            for (at = BundleHead; at + 4 <= bytes.Length;)
            {
                int size = Int(bytes, ref at);
                if (size < 0 || size > bytes.Length - at) break;
                Add(bytes, at, at + size, messages);
                at += size;
            }
            return messages;
        }

        static void Add(byte[] bytes, int at, int end, List<Message> messages)
        {
            string address = Text(bytes, ref at, end), tags = Text(bytes, ref at, end);
            if (address == null || string.IsNullOrEmpty(tags) || tags[0] != ',') return;
            tags = tags.Substring(1);
            var values = new object[tags.Length];
            for (int n = 0; n < values.Length; n++)
            {
                values[n] = tags[n] == 's' ? Text(bytes, ref at, end) : Number(tags[n], bytes, ref at, end);
                if (values[n] == null) return;
            }
            messages.Add(new Message { Address = address, Tags = tags, Values = values });
        }

        static object Number(char tag, byte[] bytes, ref int at, int end)
        {
            if (at + 4 > end) return null;
            int bits = Int(bytes, ref at);
            if (tag == 'i') return bits;
            float value = BitConverter.Int32BitsToSingle(bits);
            return tag == 'f' && float.IsFinite(value) ? (object)value : null;
        }

        static int Int(byte[] bytes, ref int at) =>
            bytes[at++] << 24 | bytes[at++] << 16 | bytes[at++] << 8 | bytes[at++];

        static string Text(byte[] bytes, ref int at, int end)
        {
            int start = at, stop = Array.IndexOf(bytes, (byte)0, start, end - start);
            int next = start + ((stop - start) & ~3) + 4;
            if (stop < 0 || next > end) return null;
            at = next;
            return Encoding.UTF8.GetString(bytes, start, stop - start);
        }
    }
}
