using System;
using System.Collections.Generic;
using System.Linq;

namespace Mien
{
    /// <summary>The newest reading of one hand, in Unity's axes.</summary>
    public sealed class Hand
    {
        const int Landmarks = 21;
        static readonly string PointsMessage = "points," + new string('f', 3 * Landmarks);

        readonly float[] curls = new float[5];
        readonly List<(float X, float Y, float Z)> points = Enumerable.Repeat((0f, 0f, 0f), Landmarks).ToList();

        /// <summary>Whether it is in view.</summary>
        public bool Present { get; private set; }
        /// <summary>"left" or "right": the person's own.</summary>
        public string Side { get; private set; }
        /// <summary>The settled gesture's code, from 1 (none) to 7 (ok), or 0 while it is not in view.</summary>
        public int Code { get; private set; }
        /// <summary>"none", "open", "fist", "point", "victory", "thumbs_up" or "ok"; or "nobody".</summary>
        public string Gesture { get; private set; }
        /// <summary>From 0, straight, to 1, thumb first.</summary>
        public IReadOnlyList<float> Curls => curls;
        /// <summary>The wrist, in metres from between its owner's eyes, along the axes of a head that faces +Z.</summary>
        public (float X, float Y, float Z) Position { get; private set; }
        /// <summary>A quaternion in the same axes: the turn of a hand whose fingers point along +Y and whose palm faces +Z.</summary>
        public (float X, float Y, float Z, float W) Rotation { get; private set; }
        /// <summary>MediaPipe's 21 landmarks, wrist first: X and Y in shares of the camera's picture, then depth.</summary>
        public IReadOnlyList<(float X, float Y, float Z)> Points => points;

        internal Hand(string side)
        {
            Side = side;
            Rest();
        }

        // Unity is left-handed: a model's X is reversed, and so are turns about Y and Z.
        internal static (float, float, float) PointOf(Message m) => (-m.Float(0), m.Float(1), m.Float(2));

        internal static (float, float, float, float) QuaternionOf(Message m)
        {
            float x = m.Float(0), y = m.Float(1), z = m.Float(2), w = m.Float(3);
            float length = (float)Math.Sqrt(x * x + y * y + z * z + w * w);
            return length > 0.5f && length < 2 ? (x / length, -y / length, -z / length, w / length) : (0f, 0f, 0f, 1f);
        }

        internal void Rest()
        {
            Present = false;
            Code = 0;
            Gesture = "nobody";
            Position = (0f, 0f, 0f);
            Rotation = (0f, 0f, 0f, 1f);
            Array.Clear(curls, 0, curls.Length);
            for (int n = 0; n < Landmarks; n++) points[n] = (0f, 0f, 0f);
        }

        /// <summary>Take one message of state, given the last part of its address.</summary>
        internal void Take(string field, Message m)
        {
            string kind = field + "," + m.Tags;
            switch (kind)
            {
                case "present,i": Present = m.Int(0) != 0; break;
                case "side,s": Side = m.Text(0); break;
                case "gesture,i": Code = m.Int(0); break;
                case "gestureName,s": Gesture = m.Text(0); break;
                case "position,fff": Position = PointOf(m); break;
                case "rotation,ffff": Rotation = QuaternionOf(m); break;
                case "curls,fffff":
                    for (int n = 0; n < curls.Length; n++) curls[n] = m.Float(n);
                    break;
            }
            if (kind != PointsMessage) return;
            for (int n = 0; n < Landmarks; n++) points[n] = (m.Float(3 * n), m.Float(3 * n + 1), m.Float(3 * n + 2));
        }
    }
}
